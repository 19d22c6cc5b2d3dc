#include "fake_memory.h"

#include <assert.h>
#include <string.h>

static size_t read_fake(void *context, uint64_t address, void *buffer, size_t size)
{
    struct fake_memory *fake = context;
    uint64_t offset = address - fake->start;
    size_t available = offset < sizeof fake->bytes ? sizeof fake->bytes - offset : 0;
    size_t len = size < available ? size : available;
    if (len)
        memcpy(buffer, fake->bytes + offset, len);
    fake->reads++;
    if (fake->after_read)
        fake->after_read(fake);
    return len;
}

struct memory fake_memory_reader(struct fake_memory *fake)
{
    return (struct memory){.read = read_fake, .context = fake};
}

void fake_memory_put(struct fake_memory *fake, uint64_t address, const void *bytes, size_t size)
{
    assert(address >= fake->start && address - fake->start + size <= sizeof fake->bytes);
    memcpy(fake->bytes + (address - fake->start), bytes, size);
}

void fake_memory_put_word(struct fake_memory *fake, uint64_t address, uint32_t value)
{
    fake_memory_put(fake, address, &value, sizeof value);
}

void fake_memory_put_pointer(struct fake_memory *fake, uint64_t address, uint64_t value)
{
    fake_memory_put(fake, address, &value, fake->pointer_size);
}
