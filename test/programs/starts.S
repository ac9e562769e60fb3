/* Entry points with each sort of first instructions. Each goes on to jemalloc's malloc, if its moved
 * instructions have done what they did before. */
#define FUNCTION(name, ...) .p2align 4; .globl name; .type name, @function; name: __VA_ARGS__; .size name, . - name

	.text
FUNCTION(short_branch, test %edi, %edi; jnz 1f; ud2; 1: jmp own_malloc)
FUNCTION(long_branch, test %edi, %edi; jnz own_malloc; ud2)
FUNCTION(relative_data, cmpl $7, seven(%rip); je own_malloc; ud2)
FUNCTION(marked, endbr64; jmp own_malloc)
FUNCTION(only_a_short_jump, jmp marked_again)
FUNCTION(marked_again, endbr64; mov %rdi, %rdi; jmp own_malloc)
FUNCTION(loops_back, xor %eax, %eax; 1: inc %eax; cmp $3, %eax; jne 1b; jmp own_malloc)
FUNCTION(calls_at_once, push %rax; call own_malloc; pop %rcx; ret)
FUNCTION(calls_a_slot, push %rax; call *slot(%rip); pop %rcx; ret)
FUNCTION(counts_down, mov %edi, %ecx; loop 1f; ud2; 1: jmp own_malloc)
FUNCTION(too_short, ret)
	ud2

	.data
slot:	.quad own_malloc
seven:	.long 7
	.section .note.GNU-stack, "", @progbits
