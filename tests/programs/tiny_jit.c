/* Usage: tiny_jit framed|frameless. For x86-64.
 * Blocks under two functions in anonymous memory, which it lists in its perf map. The inner one
 * keeps a frame pointer or does not. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CODE_SIZE = 4096, INNER_OFFSET = 64 };

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const char outer[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
/* The same with call *%rsi. */
static const char framed[] = "\x55\x48\x89\xe5\xff\xd6\x5d\xc3";
/* push %rax; call *%rsi; pop %rax; ret */
static const char frameless[] = "\x50\xff\xd6\x58\xc3";

static void park(void)
{
    /* /proc does not give %rbp, so some function must save it on the stack. */
    __asm__ volatile("" ::: "rbp");
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || !map || code == MAP_FAILED)
        return 1;
    const char *inner = strcmp(argv[1], "framed") == 0 ? framed : frameless;
    memcpy(code, outer, sizeof outer);
    memcpy(code + INNER_OFFSET, inner, strlen(inner) + 1);
    fprintf(map, "%p %zx freed_code\n", (void *)code, sizeof outer);
    fprintf(map, "%p %zx jit_outer\n", (void *)code, sizeof outer);
    fprintf(map, "%p %zx jit_inner\n", (void *)(code + INNER_OFFSET), strlen(inner));
    fclose(map);
    ((void (*)(char *, void (*)(void)))code)(code + INNER_OFFSET, park);
    return 0;
}
