#include "linked/move_x86.h"

#include "profile/profile.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum { JUMP = 0xe9, SHORT_JUMP = 0xeb, FUNCTION_ALIGNMENT = 16 };

struct instruction {
	ZydisDecodedInstruction decoded;
	const uint8_t *bytes;
	uint64_t end;    /* This is the address of the next one. */
	uint64_t target; /* A relative branch leads here. It is 0 for any other instruction. */
};

static bool decode(Elf *elf, uint64_t address, struct instruction *instruction)
{
	size_t size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &size);
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		const uint64_t within = address - segment.p_vaddr, at = segment.p_offset + within;
		ZydisDecodedInstruction *decoded = &instruction->decoded;
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
		    within >= segment.p_filesz || at >= size ||
		    !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, file + at,
		                                                size - at, decoded)))
			continue;
		instruction->bytes = file + at;
		instruction->end = address + decoded->length;
		instruction->target = decoded->raw.imm[0].is_relative
		                              ? instruction->end + decoded->raw.imm[0].value.u
		                              : 0;
		return true;
	}
	return false;
}

static void append(struct plan_entry *entry, const void *bytes, uint8_t count)
{
	memcpy(entry->code + entry->code_bytes, bytes, count);
	entry->code_bytes += count;
}

/* The displacement at `at` counts from the end of the code so far. */
static void aim(struct plan_entry *entry, uint8_t at, uint64_t target)
{
	const uint32_t displacement = (uint32_t)(target - entry->address - entry->code_bytes);
	memcpy(entry->code + at, &displacement, sizeof displacement);
	entry->fixups[entry->fixup_count++] = at;
}

static void append_relative(struct plan_entry *entry, const uint8_t *opcode, uint8_t opcode_bytes,
                            uint64_t target)
{
	append(entry, opcode, opcode_bytes);
	entry->code_bytes += sizeof(uint32_t);
	aim(entry, (uint8_t)(entry->code_bytes - sizeof(uint32_t)), target);
}

/* A call must not return into code that no unwinder knows, or an exception could not pass it. So
 * its own return address is pushed, through r11, and a jump follows. Each of these two forms is as
 * long as the host's jump, so that address lies past it. */
static bool move_call(struct plan_entry *entry, const struct instruction *call)
{
	const bool is_through_slot = call->decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE;
	if (!call->target && !is_through_slot)
		return false;
	entry->fakes_call = true;
	append_relative(entry, (const uint8_t[]){0x4c, 0x8d, 0x1d}, 3, call->end);
	append(entry, (const uint8_t[]){0x41, 0x53}, 2);
	if (call->target)
		append_relative(entry, (const uint8_t[]){JUMP}, 1, call->target);
	else
		append_relative(entry, (const uint8_t[]){0xff, 0x25}, 2,
		                call->end + (uint64_t)call->decoded.raw.disp.value);
	return true;
}

static bool move(struct plan_entry *entry, const struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	const uint8_t opcode = decoded->opcode, start = entry->code_bytes;
	const uint8_t conditions = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;
	if (decoded->meta.category == ZYDIS_CATEGORY_CALL)
		return move_call(entry, instruction);
	if (!instruction->target) {
		append(entry, instruction->bytes, decoded->length);
		if (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE)
			aim(entry, start + decoded->raw.disp.offset,
			    instruction->end + (uint64_t)decoded->raw.disp.value);
	} else if (opcode == JUMP || opcode == SHORT_JUMP) {
		append_relative(entry, (const uint8_t[]){JUMP}, 1, instruction->target);
	} else if ((opcode & 0xf0) == conditions) {
		append_relative(entry, (const uint8_t[]){0x0f, 0x80 | (opcode & 0x0f)}, 2,
		                instruction->target);
	} else {
		return false;
	}
	return true;
}

/* A loop that leads back to the very start would lose the registers that wallprof uses. */
static bool may_branch_into(Elf *elf, const struct listed_function *part,
                            const struct listed_function *function, uint64_t end)
{
	struct instruction instruction;
	for (uint64_t at = part->address; at < part->address + part->size; at = instruction.end) {
		if (!decode(elf, at, &instruction))
			return true;
		const bool is_call = instruction.decoded.meta.category == ZYDIS_CATEGORY_CALL;
		if (instruction.target >= function->address + is_call && instruction.target < end)
			return true;
	}
	return false;
}

/* The compiler may have moved a part of a function, under any of its names, into name.cold. */
static bool is_entered_within(Elf *elf, const GArray *functions,
                              const struct listed_function *function, uint64_t end)
{
	EACH_VALUE (const struct listed_function, alias, functions) {
		if (alias->address > function->address && alias->address < end)
			return true;
		if (alias->address != function->address)
			continue;
		g_autofree char *cold = g_strconcat(alias->name, ".cold", NULL);
		EACH_VALUE (const struct listed_function, part, functions)
			if (g_str_has_prefix(part->name, cold) &&
			    may_branch_into(elf, part, function, end))
				return true;
	}
	return may_branch_into(elf, function, function, end);
}

static bool is_padding(const struct instruction *instruction, uint64_t address)
{
	return address % FUNCTION_ALIGNMENT &&
	       (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_NOP ||
	        instruction->decoded.mnemonic == ZYDIS_MNEMONIC_INT3);
}

const char *move_start(Elf *elf, const GArray *functions, const struct listed_function *function,
                       struct plan_entry *entry)
{
	struct instruction instruction;
	/* The mark for indirect calls has to stay where it is. */
	const bool is_marked = decode(elf, function->address, &instruction) &&
	                       instruction.decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	*entry = (struct plan_entry){.address = is_marked ? instruction.end : function->address};
	uint64_t at = entry->address;
	for (; entry->moved_bytes < PLAN_JUMP_BYTES; at = instruction.end) {
		if (!decode(elf, at, &instruction))
			return "cannot be decoded";
		if (at >= function->address + function->size && !is_padding(&instruction, at))
			return "is too short for a jump";
		if (!move(entry, &instruction))
			return "starts with an instruction that cannot be moved";
		memcpy(entry->expected + entry->moved_bytes, instruction.bytes,
		       instruction.decoded.length);
		entry->moved_bytes += instruction.decoded.length;
	}
	append_relative(entry, (const uint8_t[]){JUMP}, 1, at);
	return is_entered_within(elf, functions, function, entry->address + PLAN_JUMP_BYTES)
	               ? "may branch back into its first instructions"
	               : NULL;
}
