/* Classifies samples in short pieces of machine code. In the hexadecimal and in the assembly above
 * it, @ marks the sample's address. */
#include "unit.h"

#include "symbols/spin_loop.h"
#include "threadtop/symbols/unwind.h"

enum { MAX_CODE = 64, CARRY_FLAG = 0x01, ZERO_FLAG = 0x40 };

struct example {
    enum abi abi;
    const char *hex;
};

static void assert_instruction(const struct example *example, uint64_t ax, uint64_t flags,
                               enum instruction expected)
{
    uint8_t bytes[MAX_CODE];
    struct code_bytes code = {.abi = example->abi, .bytes = bytes};
    size_t pc = 0;
    for (const char *at = example->hex; *at; at += 2) {
        if (*at == '@') {
            pc = code.size;
            at++;
        }
        bytes[code.size++] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    }
    struct sampled_code sampled = spin_loop_examine(&code, pc);
    const uint64_t registers[X86_REGISTERS] = {ax};
    enum instruction found = spin_loop_instruction(&sampled, registers, flags);
    if (found != expected)
        fail_msg("%s is %d, not %d", example->hex, found, expected);
}

TEST(a_loop_that_only_waits_for_memory_is_a_spin)
{
    static const struct example examples[] = {
        /* 1: mov (%rdi),%eax; @test %eax,%eax; je 1b; ret */
        {ABI_X86_64, "8b07@85c074fac3"},
        /* pause; @ret */
        {ABI_X86_64, "f390@c3"},
        /* 1: mfence; @cmpb $0,8(%rip); jne 1b; ret */
        {ABI_X86_64, "0faef0@803d080000000075f4c3"},
        /* 1: lock orq $0,(%rsp); @cmpl $0,(%rdi); jne 1b; ret */
        {ABI_X86_64, "f048830c2400@833f0075f5c3"},
        /* 1: mov -8(%rbp),%rax; mov (%rax),%eax; @test %eax,%eax; je 1b; ret */
        {ABI_X86_64, "488b45f88b00@85c074f6c3"},
        /* 1: cmp (%rdi),%edx; @jne 2f; add $1,%rax; cmp %rcx,%rax; jb 1b; 2: ret */
        {ABI_X86_64, "3b17@75094883c0014839c872f3c3"},
        /* 1: cmpb $0,(%rsi); jne 2f; @cmp (%rdi),%edx; je 1b; 2: ret */
        {ABI_X86_64, "803e007504@3b1774f7c3"},
        /* 1: cmp 4096,%edx; @jne 2f; dec %ecx; jne 1b; 2: ret */
        {ABI_I386, "3b1500100000@75034975f5c3"},
        /* 1: ldar w1,[x0]; @cbz w1,1b; ret */
        {ABI_AARCH64, "01fcdf88@e1ffff34c0035fd6"},
        /* 1: isb; @ldrb w1,[x0,#8]; tbnz w1,#0,1b; ret */
        {ABI_AARCH64, "df3f03d5@01204039c1ff0737c0035fd6"},
        /* 1: dmb ish; @ldr w1,[x0]; cmp w1,w2; b.ne 2f; subs x3,x3,#1; b.ne 1b; 2: ret */
        {ABI_AARCH64, "bf3b03d5@010040b93f00026b61000054630400f161ffff54c0035fd6"},
        /* yield; @ret */
        {ABI_AARCH64, "3f2003d5@c0035fd6"},
    };
    ARRAY_EACH (example, examples)
        assert_instruction(example, 0, 0, INSTRUCTION_SPIN);
}

TEST(a_loop_that_works_is_no_spin)
{
    static const struct example examples[] = {
        /* 1: mov (%rdi),%rax; @add $1,%rax; mov %rax,(%rdi); cmp %rsi,%rax; jl 1b; ret */
        {ABI_X86_64, "488b07@4883c0014889074839f07cf1c3"},
        /* 1: add $1,%rax; cmpb $0,(%rdi,%rax); @jne 1b; ret */
        {ABI_X86_64, "4883c001803c0700@75f6c3"},
        /* 1: cmpb $0,(%rsi); jne 2f; inc %rax; cmpb $0,(%rdi,%rax); @jne 1b; 2: ret */
        {ABI_X86_64, "803e00750948ffc0803c0700@75f2c3"},
        /* 1: mov (%rax),%rax; @test %rax,%rax; jne 1b; ret */
        {ABI_X86_64, "488b00@4885c075f8c3"},
        /* 1: mov (%rax),%rdx; @mov %rdx,%rax; test %rdx,%rdx; jne 1b; ret */
        {ABI_X86_64, "488b10@4889d04885d275f5c3"},
        /* 1: xor %edx,%eax; rol $5,%eax; cmpb $0,(%rdi); @je 1b; ret */
        {ABI_X86_64, "31d0c1c005803f00@74f6c3"},
        /* 1: inc %rax; cmpb $0,(%rdi); @je 1b; ret */
        {ABI_X86_64, "48ffc0803f00@74f8c3"},
        /* 1: inc %eax; cmp (%rdi),%eax; @jl 1b; ret */
        {ABI_X86_64, "ffc03b07@7cfac3"},
        /* 1: cmpb $0,(%rdi); @je 2f; add %rcx,%rax; 2: dec %rcx; jne 1b; ret */
        {ABI_X86_64, "803f00@74034801c848ffc975f3c3"},
        /* 1: addsd %xmm1,%xmm0; cmpb $0,(%rdi); @je 1b; ret */
        {ABI_X86_64, "f20f58c1803f00@74f7c3"},
        /* 1: call *%rbx; cmpb $0,(%rdi); @je 1b; ret */
        {ABI_X86_64, "ffd3803f00@74f9c3"},
        /* mov -16(%rbp),%rax; add %rax,(%rdx); @ret */
        {ABI_X86_64, "488b45f0480102@c3"},
        /* lfence; @rdtsc */
        {ABI_X86_64, "0faee8@0f31"},
        /* 1: ldr x0,[x0]; @cbnz x0,1b; ret */
        {ABI_AARCH64, "000040f9@e0ffffb5c0035fd6"},
        /* 1: ldrb w1,[x0],#1; @cbnz w1,1b; ret */
        {ABI_AARCH64, "01144038@e1ffff35c0035fd6"},
        /* 1: ldr w1,[x0,x2]; @add x2,x2,#4; cbnz w1,1b; ret */
        {ABI_AARCH64, "016862b8@42100091c1ffff35c0035fd6"},
        /* 1: ldr x1,[sp]; @add x1,x1,#1; str x1,[sp]; cmp x1,x2; b.lt 1b; ret */
        {ABI_AARCH64, "e10340f9@21040091e10300f93f0002eb8bffff54c0035fd6"},
        /* isb; @mrs x0,cntvct_el0 */
        {ABI_AARCH64, "df3f03d5@40e03bd5"},
    };
    ARRAY_EACH (example, examples)
        assert_instruction(example, 0, 0, INSTRUCTION_ORDINARY);
}

TEST(a_sample_just_after_an_atomic_update_is_atomic)
{
    static const struct example examples[] = {
        /* lock addq $1,(%rdi); @ret */
        {ABI_X86_64, "f048830701@c3"},
        /* vpaddd 64(%rax),%ymm1,%ymm2; lock xadd %eax,(%rdi); @ret */
        {ABI_X86_64, "c5f5fe5040f00fc107@c3"},
        /* mfence; @ret */
        {ABI_X86_64, "0faef0@c3"},
        /* 1: lea 1(%rax),%rdx; lock cmpxchg %rdx,(%rdi); @jne 1b; ret */
        {ABI_X86_64, "488d5001f0480fb117@75f5c3"},
        /* 1: mov (%rdi),%rax; lea 1(%rax),%rdx; lock cmpxchg %rdx,(%rdi); @jne 1b; ret */
        {ABI_X86_64, "488b07488d5001f0480fb117@75f2c3"},
        /* lock incl (%eax); @ret */
        {ABI_I386, "f0ff00@c3"},
        /* ldaddal x1,x2,[x0]; @ret */
        {ABI_AARCH64, "0200e1f8@c0035fd6"},
        /* casal w1,w2,[x0]; @ret */
        {ABI_AARCH64, "02fce188@c0035fd6"},
        /* 1: ldxr x1,[x0]; add x1,x1,#1; stxr w2,x1,[x0]; @cbnz w2,1b; ret */
        {ABI_AARCH64, "017c5fc821040091017c02c8@a2ffff35c0035fd6"},
    };
    ARRAY_EACH (example, examples)
        assert_instruction(example, 0, 0, INSTRUCTION_ATOMIC);
}

TEST(an_exchange_spins_only_while_it_fails)
{
    static const struct example examples[] = {
        /* 1: mov $1,%eax; xchg %eax,(%rdi); @test %eax,%eax; jne 1b; ret */
        {ABI_X86_64, "b8010000008707@85c075f5c3"},
        /* 1: mov $1,%eax; xchg %eax,(%rdi); @cmp $1,%eax; je 1b; ret */
        {ABI_X86_64, "b8010000008707@83f80174f4c3"},
        /* 1: xor %eax,%eax; xchg %rax,(%rdi); @test %rax,%rax; je 1b; ret */
        {ABI_X86_64, "31c0488707@4885c074f6c3"},
        /* 1: xor %eax,%eax; lock cmpxchg %edx,(%rdi); @jne 1b; ret */
        {ABI_X86_64, "31c0f00fb117@75f8c3"},
        /* 1: lock btsl $0,(%rdi); @jc 1b; ret */
        {ABI_X86_64, "f00fba2f00@72f9c3"},
    };
    /* Each is both %rax and the flags. */
    static const uint64_t failed[] = {1, 1, 0, 0, CARRY_FLAG},
                          succeeded[] = {0, 0, 4096, ZERO_FLAG, 0};
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        assert_instruction(&examples[i], failed[i], failed[i], INSTRUCTION_SPIN);
        assert_instruction(&examples[i], succeeded[i], succeeded[i], INSTRUCTION_ATOMIC);
    }
}

TEST(random_bytes_are_decoded_within_their_bounds)
{
    static const enum abi abis[] = {ABI_X86_64, ABI_I386, ABI_AARCH64};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        size_t size = 1 + unit_random(&seed, MAX_CODE);
        uint8_t *bytes = mem_zeroed(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)unit_random(&seed, 256);
        struct code_bytes code = {.abi = abis[round % 3], .bytes = bytes, .size = size};
        struct sampled_code sampled = spin_loop_examine(&code, unit_random(&seed, size));
        assert_true(sampled.failure.number < X86_REGISTERS ||
                    sampled.failure.number == REGISTER_FLAGS);
        assert_in_range(operation_decode_x86(bytes, size, round % 2).size, 0, size);
        free(bytes);
    }
}
