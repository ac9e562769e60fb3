#include "stacks/eh_frame.h"

#include <dlfcn.h>
#include <string.h>

/* clang-format off */
enum {
	DW_CFA_nop, DW_CFA_set_loc, DW_CFA_advance_loc1, DW_CFA_advance_loc2, DW_CFA_advance_loc4,
	DW_CFA_offset_extended, DW_CFA_restore_extended, DW_CFA_undefined, DW_CFA_same_value,
	DW_CFA_register, DW_CFA_remember_state, DW_CFA_restore_state, DW_CFA_def_cfa,
	DW_CFA_def_cfa_register, DW_CFA_def_cfa_offset, DW_CFA_def_cfa_expression, DW_CFA_expression,
	DW_CFA_offset_extended_sf, DW_CFA_def_cfa_sf, DW_CFA_def_cfa_offset_sf,
	DW_CFA_AARCH64_negate_ra_state = 0x2d, DW_CFA_GNU_args_size,
	/* These three have an operand in their low bits. */
	DW_CFA_advance_loc = 0x40, DW_CFA_offset = 0x80, DW_CFA_restore = 0xc0, OPERAND_MASK = 0x3f,
};
/* clang-format on */
enum { DW_OP_deref = 0x06, DW_OP_breg0 = 0x70 };
enum { DW_EH_PE_udata2 = 2, DW_EH_PE_udata4 = 3, DW_EH_PE_datarel_sdata4 = 0x3b };
enum { REMEMBERED_RULES = 4 };

struct bytes {
	const uint8_t *at, *end;
};

/* Past the end, these readers give zeros. */
static uint64_t read_fixed(struct bytes *in, size_t size)
{
	uint64_t value = 0;
	if (in->at + size <= in->end)
		memcpy(&value, in->at, size);
	in->at += size;
	return value;
}

static int64_t read_leb128(struct bytes *in, bool is_signed)
{
	uint64_t value = 0, byte;
	uint32_t shift = 0;
	do {
		byte = read_fixed(in, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 63);
	return (int64_t)(is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value);
}

static int64_t read_unsigned(struct bytes *in)
{
	return read_leb128(in, false);
}

static int64_t read_signed(struct bytes *in)
{
	return read_leb128(in, true);
}

static uint64_t read_pointer(struct bytes *in, uint64_t encoding)
{
	const uint64_t format = encoding & 7;
	return read_fixed(in, format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8);
}

/* Returns the bytes that follow their own count. */
static struct bytes read_block(struct bytes *in)
{
	const uint64_t size = (uint64_t)read_unsigned(in);
	const uint8_t *const start = in->at;
	in->at += LESSER(size, rise_between((uintptr_t)start, (uintptr_t)in->end));
	return (struct bytes){start, in->at};
}

/* Returns the contents of a CIE or an FDE, which are empty in the 64-bit format. */
static struct bytes open_entry(const uint8_t *entry)
{
	struct bytes in = {entry, entry + sizeof(uint32_t)};
	const uint64_t length = read_fixed(&in, sizeof(uint32_t));
	in.end += length == UINT32_MAX ? 0 : length;
	return in;
}

/* What the tables say of one function. `initial` has the instructions of its CIE. */
struct function {
	uintptr_t start;
	int64_t code_factor, data_factor;
	uint64_t pointer_encoding;
	bool has_augmentation, is_signal;
	struct bytes initial, instructions;
};

static bool read_cie(const uint8_t *entry, struct function *function)
{
	struct bytes in = open_entry(entry);
	if (read_fixed(&in, sizeof(uint32_t)) != 0 || !read_fixed(&in, 1))
		return false;
	const char *letter = (const char *)in.at;
	while (read_fixed(&in, 1))
		;
	function->code_factor = read_unsigned(&in);
	function->data_factor = read_signed(&in);
	function->has_augmentation = *letter == 'z';
	if (read_unsigned(&in) != DWARF_RETURN_ADDRESS || (*letter && !function->has_augmentation))
		return false;
	struct bytes data = function->has_augmentation ? read_block(&in) : (struct bytes){0};
	for (; *letter; letter++) {
		if (*letter == 'R')
			function->pointer_encoding = read_fixed(&data, 1);
		else if (*letter == 'P')
			read_pointer(&data, read_fixed(&data, 1));
		else if (*letter == 'L')
			read_fixed(&data, 1);
		else if (*letter == 'S')
			function->is_signal = true;
	}
	function->initial = in;
	return true;
}

/* This is .eh_frame_hdr as every linker writes it. The offsets count from its start. */
struct search_table {
	uint8_t version, frames_encoding, count_encoding, row_encoding;
	int32_t frames;
	uint32_t count;
	struct {
		int32_t start, entry;
	} rows[];
};

/* Returns the last FDE that starts at or before the instruction, or null. */
static const uint8_t *search(uintptr_t instruction, uintptr_t *start)
{
	struct dl_find_object found;
	if (_dl_find_object((void *)instruction, &found) != 0 || !found.dlfo_eh_frame)
		return NULL;
	const struct search_table *const table = found.dlfo_eh_frame;
	if (table->version != 1 || (table->frames_encoding & 7) != DW_EH_PE_udata4 ||
	    table->count_encoding != DW_EH_PE_udata4 ||
	    table->row_encoding != DW_EH_PE_datarel_sdata4)
		return NULL;
	const intptr_t offset = (intptr_t)(instruction - (uintptr_t)table);
	uint32_t low = 0;
	for (uint32_t high = table->count; low < high;) {
		const uint32_t middle = low + (high - low) / 2;
		if (table->rows[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	*start = (uintptr_t)table + (uintptr_t)table->rows[low - 1].start;
	return (const uint8_t *)table + table->rows[low - 1].entry;
}

static bool find_function(uintptr_t instruction, struct function *function)
{
	*function = (struct function){0};
	const uint8_t *const entry = search(instruction, &function->start);
	if (!entry)
		return false;
	struct bytes in = open_entry(entry);
	const uint8_t *const link = in.at;
	const uint64_t back_to_cie = read_fixed(&in, sizeof(uint32_t));
	if (!back_to_cie || !read_cie(link - back_to_cie, function))
		return false;
	read_pointer(&in, function->pointer_encoding);
	const uint64_t size = read_pointer(&in, function->pointer_encoding);
	if (function->has_augmentation)
		read_block(&in);
	function->instructions = in;
	return instruction - function->start < size;
}

uintptr_t eh_frame_function(uintptr_t instruction)
{
	struct function function;
	return find_function(instruction, &function) ? function.start : 0;
}

struct interpreter {
	const struct function *function;
	uintptr_t location; /* `rule` holds from this instruction on. */
	struct frame_rule rule, initial, remembered[REMEMBERED_RULES];
	uint32_t remembered_count;
};

static enum frame_base base_of(int64_t dwarf_register)
{
	if (dwarf_register == DWARF_STACK_POINTER)
		return BASE_STACK_POINTER;
	return dwarf_register == DWARF_FRAME_POINTER ? BASE_FRAME_POINTER : BASE_UNKNOWN;
}

static void set_saved(struct frame_rule *rule, int64_t dwarf_register, enum frame_base base,
                      int64_t offset)
{
	if (dwarf_register == DWARF_RETURN_ADDRESS) {
		rule->return_base = (uint8_t)base;
		rule->return_offset = (int32_t)offset;
	} else if (dwarf_register == DWARF_FRAME_POINTER) {
		rule->frame_base = (uint8_t)base;
		rule->frame_offset = (int32_t)offset;
	}
}

static void restore(struct interpreter *state, int64_t dwarf_register)
{
	const struct frame_rule *const initial = &state->initial;
	if (dwarf_register == DWARF_RETURN_ADDRESS)
		set_saved(&state->rule, dwarf_register, initial->return_base,
		          initial->return_offset);
	else
		set_saved(&state->rule, dwarf_register, initial->frame_base, initial->frame_offset);
}

/* Signal frames and realigned frames need only a register plus an offset, and perhaps a load. */
static void set_cfa_expression(struct frame_rule *rule, struct bytes in)
{
	const enum frame_base base = base_of((int64_t)read_fixed(&in, 1) - DW_OP_breg0);
	rule->cfa_offset = (int32_t)read_signed(&in);
	rule->cfa_is_saved = in.at < in.end && *in.at == DW_OP_deref;
	rule->cfa_base = (uint8_t)(in.at + rule->cfa_is_saved == in.end ? base : BASE_UNKNOWN);
}

static void set_saved_expression(struct frame_rule *rule, int64_t dwarf_register, struct bytes in)
{
	const enum frame_base base = base_of((int64_t)read_fixed(&in, 1) - DW_OP_breg0);
	const int64_t offset = read_signed(&in);
	set_saved(rule, dwarf_register, in.at == in.end ? base : BASE_UNKNOWN, offset);
}

static void set_cfa_register(struct frame_rule *rule, int64_t dwarf_register)
{
	rule->cfa_base = (uint8_t)base_of(dwarf_register);
	rule->cfa_is_saved = false;
}

/* Carries out one instruction. Returns false if it is not known. */
static bool interpret(struct interpreter *state, struct bytes *in)
{
	struct frame_rule *const rule = &state->rule;
	const uint64_t code_factor = (uint64_t)state->function->code_factor;
	const int64_t data_factor = state->function->data_factor;
	const uint32_t byte = (uint32_t)read_fixed(in, 1);
	const uint32_t opcode = byte > OPERAND_MASK ? byte & ~(uint32_t)OPERAND_MASK : byte;
	int64_t operand = byte & OPERAND_MASK;
	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* Every return address is stripped of its signature.
	                                      */
		return true;
	case DW_CFA_GNU_args_size:
		read_unsigned(in);
		return true;
	case DW_CFA_advance_loc:
		state->location += (uint64_t)operand * code_factor;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		state->location +=
		        read_fixed(in, 1U << (opcode - DW_CFA_advance_loc1)) * code_factor;
		return true;
	case DW_CFA_offset:
		set_saved(rule, operand, BASE_CFA, read_unsigned(in) * data_factor);
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		operand = read_unsigned(in);
		set_saved(rule, operand, BASE_CFA,
		          read_leb128(in, opcode == DW_CFA_offset_extended_sf) * data_factor);
		return true;
	case DW_CFA_expression:
		operand = read_unsigned(in);
		set_saved_expression(rule, operand, read_block(in));
		return true;
	case DW_CFA_register:
		set_saved(rule, read_unsigned(in), BASE_UNKNOWN, 0);
		read_unsigned(in);
		return true;
	case DW_CFA_undefined:
		set_saved(rule, read_unsigned(in), BASE_UNDEFINED, 0);
		return true;
	case DW_CFA_same_value:
		set_saved(rule, read_unsigned(in), BASE_UNCHANGED, 0);
		return true;
	case DW_CFA_restore:
		restore(state, operand);
		return true;
	case DW_CFA_restore_extended:
		restore(state, read_unsigned(in));
		return true;
	case DW_CFA_remember_state:
		if (state->remembered_count == REMEMBERED_RULES)
			return false;
		state->remembered[state->remembered_count++] = *rule;
		return true;
	case DW_CFA_restore_state:
		if (!state->remembered_count)
			return false;
		*rule = state->remembered[--state->remembered_count];
		return true;
	case DW_CFA_def_cfa:
		set_cfa_register(rule, read_unsigned(in));
		rule->cfa_offset = (int32_t)read_unsigned(in);
		return true;
	case DW_CFA_def_cfa_sf:
		set_cfa_register(rule, read_unsigned(in));
		rule->cfa_offset = (int32_t)(read_signed(in) * data_factor);
		return true;
	case DW_CFA_def_cfa_register:
		set_cfa_register(rule, read_unsigned(in));
		return true;
	case DW_CFA_def_cfa_offset:
		rule->cfa_offset = (int32_t)read_unsigned(in);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		rule->cfa_offset = (int32_t)(read_signed(in) * data_factor);
		return true;
	case DW_CFA_def_cfa_expression:
		set_cfa_expression(rule, read_block(in));
		return true;
	default:
		return false;
	}
}

static bool interpret_until(struct interpreter *state, struct bytes in, uintptr_t instruction)
{
	while (in.at < in.end && state->location <= instruction)
		if (!interpret(state, &in))
			return false;
	return true;
}

bool eh_frame_rule(uintptr_t instruction, struct frame_rule *rule)
{
	struct function function;
	if (!find_function(instruction, &function))
		return false;
	struct interpreter state = {
	        .function = &function,
	        .location = function.start,
	        .rule = {.frame_base = BASE_UNCHANGED, .is_signal = function.is_signal}};
	if (!interpret_until(&state, function.initial, instruction))
		return false;
	state.initial = state.rule;
	if (!interpret_until(&state, function.instructions, instruction))
		return false;
	*rule = state.rule;
	return rule->cfa_base != BASE_UNKNOWN && rule->return_base != BASE_UNKNOWN &&
	       rule->return_base != BASE_UNCHANGED;
}
