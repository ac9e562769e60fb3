/* Writes the lines about the process as a whole, and decides the order of the rest. */
#include "record/render.h"

#include "record/injection.h"

static void render_warning(struct rendering *r, enum problem problem, const char *text,
                           uint64_t count)
{
	log_write(&r->out, LOG_WARNING,
	          &(struct log_warning){
	                  .code = problem_codes[problem], .text = text, .count = count});
}

static void render_bypass(struct rendering *r)
{
	const char *library = r->identity->bypassed_by;
	char text[256];
	struct writer out = WRITER(text);
	if (*library)
		put_text(&out, library,
		         " comes before wallprof, so its calls are not seen: put libwallprof.so "
		         "first in LD_PRELOAD");
	else
		put_text(&out, "the program has its own malloc, which bypasses wallprof: its "
		               "allocator calls are not seen");
	render_warning(r, PROBLEM_BYPASSED, writer_string(&out), 0);
}

static void render_unrouted(struct rendering *r)
{
	char text[256];
	struct writer out = WRITER(text);
	put_text(&out, UNROUTED_TEXT, r->identity->unrouted);
	render_warning(r, PROBLEM_UNROUTED, writer_string(&out), 0);
}

static void render_warnings(struct rendering *r)
{
	const struct record *record = r->view.record;
	for (enum problem i = 0; i < COUNTED_PROBLEMS; i++) {
		const uint64_t count = i == PROBLEM_FOREIGN_PROC
		                               ? r->notes && r->notes->has_foreign_proc
		                               : rise_between(AS_OF(r, THEN, record)->problems[i],
		                                              record->problems[i]);
		if (count)
			render_warning(r, i, problem_texts[i], count);
	}
	RECORD_EACH (const struct record_warning, warning, &r->view, record->warnings, next)
		render_warning(r, warning->problem % PROBLEMS, record_text(&r->view, warning->text),
		               0);
	if (r->identity->bypassed)
		render_bypass(r);
	if (*r->identity->linked_unseen)
		render_warning(r, PROBLEM_LINKED, r->identity->linked_unseen, 0);
	if (*r->identity->unrouted)
		render_unrouted(r);
	if (r->identity->is_injected)
		render_warning(
		        r, PROBLEM_INJECTED,
		        "started without wallprof: blocks from before it was attached, hooks, "
		        "libraries loaded since and the parts of RSS were not measured",
		        0);

	for (size_t i = 0; i < RECORD_PATTERNS && record->patterns[i]; i++) {
		const struct log_wrap line = {.name = record_text(&r->view, record->patterns[i]),
		                              .found = record->patterns_found >> i & 1,
		                              .called = record->patterns_called >> i & 1};
		log_write(&r->out, LOG_WRAP, &line);
	}
}

/* The process's allocator is the one that was asked for most. Requests may go past one in the
 * program, so it is taken to be that if it was not routed, or if malloc was asked for little. */
static void name_linked_allocator(const struct rendering *r, struct log_process *line)
{
	const uint64_t *bytes = r->view.record->bytes_by_allocator;
	const uint64_t little = line->rss_bytes / 2;
	uint64_t most = bytes[0];
	for (size_t i = 1; i < RECORD_ALLOCATORS && *r->identity->linked[i].name; i++) {
		const struct record_linked *linked = &r->identity->linked[i];
		const bool is_unseen = linked->is_in_program && !linked->is_routed;
		line->linked++;
		if (is_unseen || bytes[i] > most || (linked->is_in_program && most <= little)) {
			most = is_unseen ? UINT64_MAX : bytes[i];
			line->allocator = linked->name;
			line->variable = linked->variable;
			line->bypassed |= is_unseen;
		}
	}
}

static void render_process(struct rendering *r, record_offset threads)
{
	const struct record *record = r->view.record;
	const struct record_identity *id = r->identity;
	const struct record_usage usage = usage_of(r);
	struct log_process line = {
	        .version = LOG_VERSION,
	        .pid = id->pid,
	        .ppid = id->ppid,
	        .exe = id->exe,
	        .mode = mode_names[id->mode],
	        .wall_ns = whole_ns(r, rise_between(record->since, r->now)),
	        .cpu_ns = usage.cpu_ns,
	        .system_ns = usage.system_ns,
	        .minor_faults = {(int64_t)usage.minor_faults, record->usage.minor_faults > 0},
	        .major_faults = usage.major_faults,
	        .children_cpu_ns = r->window ? r->window->children_cpu_ns : usage.children_cpu_ns,
	        .cores = record->cores,
	        .rss_bytes = peak_rss_of(r),
	        .host = id->host,
	        .start_ns = id->start_ns,
	        .run = id->run,
	        .build = id->build_id,
	        .allocator = id->allocator,
	        .settings = id->settings,
	        .variable = "",
	        .status = record->exit_status,
	        .bypassed = id->bypassed,
	        .period = id->period,
	        .stacks = stacks_names[id->stacks],
	        .snapshot = r->snapshot,
	        .heap_peak = r->window ? heap_peak_of(r) : (struct weighted){0},
	        .image_start_ns = r->window ? r->window->image_start_ns : 0,
	};
	RECORD_EACH (const struct record_thread, thread, &r->view, threads, next) {
		line.thread_ns += copy_cell_times(r, thread);
		r->threads = line.threads += lives_of(r, thread);
	}
	name_linked_allocator(r, &line);
	log_write(&r->out, LOG_PROCESS, &line);
}

static void render_calibration(struct rendering *r, record_offset threads)
{
	const struct record_calibration *costs = &r->view.record->calibration;
	struct log_calibration line = {.call_ns = ticks_to_ns(r, costs->call),
	                               .scope_inner_ns = ticks_to_ns(r, costs->scope_inner),
	                               .scope_outer_ns = ticks_to_ns(r, costs->scope_outer),
	                               .leaf_ns = ticks_to_ns(r, costs->leaf)};
	double probe_ticks = 0;
	RECORD_EACH (const struct record_thread, thread, &r->view, threads, next) {
		probe_ticks += thread->probe_ticks * (double)thread->probes;
		line.probes += thread->probes;
	}
	line.allocation_ns = ticks_to_ns(r, probe_ticks / (double)GREATER(line.probes, 1));
	log_write(&r->out, LOG_CALIBRATION, &line);
}

static void render_names(struct rendering *r)
{
	struct record_view *view = &r->view;
	RECORD_EACH (const struct record_module, module, view, view->record->heap.modules, next) {
		const struct log_module line = {.module = module->id,
		                                .path = record_text(view, module->path),
		                                .build = TERMINATED_COPY(module->build_id)};
		log_write(&r->out, LOG_MODULE, &line);
		RECORD_EACH (const struct record_symbol, symbol, view, module->symbols, next) {
			const char *file = record_text(view, symbol->file);
			log_write(&r->out, LOG_SYMBOL,
			          &(struct log_symbol){.module = module->id,
			                               .offset = symbol->offset,
			                               .function =
			                                       record_text(view, symbol->function),
			                               .file = file,
			                               .line = symbol->line,
			                               .origin = file});
		}
	}
	RECORD_EACH (const struct record_name, name, view, view->record->names, next) {
		const struct record_module *module =
		        record_at(view, name->function_module, sizeof *module);
		const struct log_name line = {.name = record_text(view, name->text),
		                              .category = record_text(view, name->category),
		                              .module = record_text(view, name->module_name),
		                              .file = record_text(view, name->file),
		                              .line = name->line};
		if (module)
			log_write(&r->out, LOG_FUNCTION,
			          &(struct log_function){.name = line.name,
			                                 .module = module->id,
			                                 .offset = name->function_offset});
		else
			log_write(&r->out, LOG_NAME, &line);
	}
}

static void render_timeline(struct rendering *r)
{
	for (size_t i = 0; r->notes && i < LESSER(r->notes->points, TIMELINE_POINTS); i++) {
		struct log_timeline line = r->notes->timeline[i];
		line.watched_ns = (double)round_unsigned(line.watched_ns);
		line.allocator_ns = (double)round_unsigned(line.allocator_ns);
		log_write(&r->out, LOG_TIMELINE, &line);
	}
}

static void render_end(struct rendering *r)
{
	const struct record *record = r->view.record;
	struct log_end line = {.pid = r->identity->pid,
	                       .reason = r->snapshot ? "snapshot" : "unknown"};
	if (r->window && !r->window->was_killed) {
		line.complete.value = true;
		line.reason = "window";
	} else if (record->state == RECORD_EXITED || record->state == RECORD_EXECED) {
		line.complete.value = true;
		line.reason = record->state == RECORD_EXITED ? "exit" : "exec";
	}
	log_write(&r->out, LOG_END, &line);
}

void record_render(struct rendering *r)
{
	/* Threads that start from now on are left out of every line alike. */
	const record_offset threads = r->view.record->threads;
	r->out.form = IN_OWN_LOG;
	render_process(r, threads);
	render_calibration(r, threads);
	render_names(r);
	RECORD_EACH (const struct record_thread, thread, &r->view, threads, next) {
		if (r->window && !lives_of(r, thread))
			continue;
		render_tree(r, thread);
		render_events(r, thread);
	}
	render_spikes(r);
	render_memory(r);
	render_heap(r);
	render_timeline(r);
	render_warnings(r);
	render_end(r);
}
