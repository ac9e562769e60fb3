#include "report/flames.h"

#include "advice/remedies.h"
#include "formats/text.h"
#include "report/ends.h"
#include "sites/site_estimate.h"

#include <math.h>

/* A frame narrower than one part in this many is left out, to bound the size of the page. */
enum { FINEST_PART = 10000 };

/* Only stages have the first. They have their own figures for those before VALUE_COST. */
enum value {
	VALUE_TIME,
	VALUE_ALLOCATOR,
	VALUE_FIRST_TOUCH,
	VALUE_ALLOCATIONS,
	VALUE_BYTES,
	VALUE_COST
};

static const struct measure {
	const char *name;
	enum unit unit;
	enum site_measure of_sites;
} measures[] = {
        [VALUE_TIME] = {"time", UNIT_NS, SITE_TIME},
        [VALUE_ALLOCATOR] = {"allocator", UNIT_NS, SITE_TIME},
        [VALUE_ALLOCATIONS] = {"allocations", UNIT_COUNT, SITE_ALLOCATIONS},
        [VALUE_BYTES] = {"bytes", UNIT_BYTES, SITE_BYTES},
        [VALUE_FIRST_TOUCH] = {"first-touch", UNIT_NS, SITE_FIRST_TOUCH},
        [VALUE_COST] = {"cost", UNIT_NS, SITE_COST},
        {"live", UNIT_BYTES, SITE_LIVE},
        {"peak", UNIT_BYTES, SITE_PEAK},
        {"growth", UNIT_BYTES, SITE_GROWTH},
        {"pinned", UNIT_BYTES, SITE_PINNED},
        {"resident", UNIT_BYTES, SITE_RESIDENT},
        {"resident-growth", UNIT_BYTES, SITE_RESIDENT_GROWTH},
};

struct frame {
	char *name;
	struct frame *parent;
	GPtrArray *children;
	GHashTable *callees;     /* It finds the children that are functions by name, or is null. */
	const struct node *node; /* It is null in a function. */
	bool is_allocator;       /* It stands for the time that its node spent in the allocator. */
	struct weighted sums[SITE_MEASURES]; /* These are of all the stacks that pass through. */
	double widths[COUNT_OF(measures)];
};

struct graph {
	const struct profile *profile;
	bool of_stacks, is_rate;
	enum value value;
	double width;
	json_t *names, *name_indices, *frames;
};

/* The frame takes the name. */
static struct frame *frame_new(struct frame *parent, char *name)
{
	struct frame *frame = g_new0(struct frame, 1);
	*frame = (struct frame){.name = name, .parent = parent, .children = g_ptr_array_new()};
	if (parent)
		g_ptr_array_add(parent->children, frame);
	return frame;
}

static void frame_free(struct frame *frame)
{
	EACH (struct frame, child, frame->children)
		frame_free(child);
	g_ptr_array_unref(frame->children);
	g_clear_pointer(&frame->callees, g_hash_table_unref);
	g_free(frame->name);
	g_free(frame);
}

static struct frame *callee_of(struct frame *caller, const char *name)
{
	if (!caller->callees)
		caller->callees = g_hash_table_new(g_str_hash, g_str_equal);
	struct frame *callee = g_hash_table_lookup(caller->callees, name);
	if (!callee) {
		callee = frame_new(caller, g_strdup(name));
		g_hash_table_insert(caller->callees, callee->name, callee);
	}
	return callee;
}

static void widen(struct frame *frame, enum value value, double width)
{
	for (; frame && width > 0; frame = frame->parent)
		frame->widths[value] += width;
}

/* The stage tree knows these better than the sampled stacks do. */
static void widen_by_node(struct frame *frame, const struct node *node)
{
	struct frame *allocator = frame_new(frame, g_strdup("(allocator)"));
	allocator->node = node;
	allocator->is_allocator = true;
	widen(allocator, VALUE_TIME, node->allocator.best.value);
	widen(frame, VALUE_TIME, node->exclusive.value + node->other_threads_ns);
	widen(frame, VALUE_ALLOCATOR, node->allocator.best.value);
	widen(frame, VALUE_ALLOCATIONS, (double)node->allocations);
	widen(frame, VALUE_BYTES, (double)node->bytes);
	widen(frame, VALUE_FIRST_TOUCH, node->first_touch.value);
}

static void add_stack(struct frame *frame, const struct stack *stack, bool of_stacks)
{
	for (guint i = stack->frames->len; of_stacks && i--;)
		frame = callee_of(frame, stack_frame(stack, i)->name);
	for (enum value value = of_stacks ? VALUE_ALLOCATOR : VALUE_COST;
	     value < COUNT_OF(measures); value++)
		widen(frame, value, stack->measures[measures[value].of_sites].sum);
	for (; frame; frame = frame->parent)
		measures_add(frame->sums, stack->measures);
}

static struct frame *frame_tree(const struct profile *profile, const GPtrArray *stacks,
                                bool of_stacks)
{
	g_autoptr(GHashTable) by_node = g_hash_table_new(NULL, NULL);
	EACH (struct node, node, profile->nodes) {
		struct frame *frame =
		        frame_new(g_hash_table_lookup(by_node, node->parent),
		                  marked_name(node->name ? node->name->text : ROOT_NAME,
		                              kind_mark(node->kind)));
		frame->node = node;
		g_hash_table_insert(by_node, node, frame);
		if (!of_stacks)
			widen_by_node(frame, node);
	}
	EACH (const struct stack, stack, stacks)
		add_stack(g_hash_table_lookup(by_node, stack->node), stack, of_stacks);
	return g_hash_table_lookup(by_node, profile->root);
}

static struct estimate estimate_at(const struct graph *graph, const struct frame *frame)
{
	const struct node *node = frame->node;
	if (graph->of_stacks || graph->value >= VALUE_COST)
		return site_estimate(graph->profile, frame->sums, measures[graph->value].of_sites);
	switch (graph->value) {
	case VALUE_TIME:
		return frame->is_allocator ? node->allocator.best : node->inclusive;
	case VALUE_ALLOCATOR:
		return node->subtree.allocator;
	case VALUE_ALLOCATIONS:
		return estimate_exact((double)node->subtree.allocations);
	case VALUE_BYTES:
		return estimate_exact((double)node->subtree.bytes);
	default:
		return node->subtree.first_touch;
	}
}

static json_t *json_of_figure(const struct graph *graph, const struct frame *frame)
{
	const struct short_text figure =
	        human_estimate(measures[graph->value].unit, estimate_at(graph, frame));
	if (graph->value == VALUE_TIME && !frame->is_allocator && frame->node->other_threads_ns > 0)
		return json_sprintf("%s, and %s on other threads", figure.text,
		                    AS_TIME(frame->node->other_threads_ns));
	return json_sprintf("%s%s", figure.text, graph->is_rate ? " a second" : "");
}

static json_t *index_of_name(const struct graph *graph, const char *name)
{
	g_autofree char *text = printable(name);
	json_t *index = json_object_get(graph->name_indices, text);
	if (!index) {
		index = set_count(graph->name_indices, text, json_array_size(graph->names));
		append_json(graph->names, json_of_text(text));
	}
	return index;
}

static int wider_frame(const void *left, const void *right, void *value)
{
	const struct frame *a = *(void *const *)left, *b = *(void *const *)right;
	const enum value by = *(enum value *)value;
	const int order = COMPARE(b->widths[by], a->widths[by]);
	return order ? order : strcmp(a->name, b->name);
}

static const char *look_of(const struct frame *frame)
{
	if (!frame->node || frame->is_allocator)
		return "";
	return frame->node->kind == KIND_BLOCKED || !frame->node->is_work ? "waits" : "stage";
}

static void add_frames(struct graph *graph, struct frame *frame, int depth)
{
	const double width = frame->widths[graph->value] / graph->width;
	if (width * FINEST_PART < 1)
		return;
	append_json(
	        graph->frames,
	        json_pack("[i O o o s s o*]", depth, index_of_name(graph, frame->name),
	                  json_of_real(width), json_of_figure(graph, frame), AS_PERCENT(width),
	                  look_of(frame),
	                  json_of_ends(measures[graph->value].unit, estimate_at(graph, frame))));
	g_ptr_array_sort_with_data(frame->children, wider_frame, &graph->value);
	EACH (struct frame, child, frame->children)
		add_frames(graph, child, depth + 1);
}

static bool is_measured(const struct graph *graph, const struct frame *root)
{
	/* Only the log of a process is sure to have counted bytes. */
	if (graph->value == VALUE_BYTES && !graph->profile->processes->len &&
	    !graph->profile->bytes)
		return false;
	const enum site_measure measure = measures[graph->value].of_sites;
	if (graph->value > VALUE_COST && !graph->profile->has_heap)
		return false;
	if (measure == SITE_RESIDENT_GROWTH && !graph->profile->heap.has_resident)
		return false;
	if (measure == SITE_COST && !graph->of_stacks)
		return false;
	if (measure == SITE_COST || measure == SITE_FIRST_TOUCH)
		return graph->profile->headline.first_touch.known && estimate_at(graph, root).known;
	return estimate_at(graph, root).known;
}

static json_t *json_of_graph(struct graph graph, struct frame *root)
{
	graph.frames = json_array();
	graph.width = root->widths[graph.value];
	if (graph.width > 0 && isfinite(graph.width))
		add_frames(&graph, root, 0);
	return graph.frames;
}

/* A measure that was not measured gets no graph, and one that came to nothing gets an empty one. */
static json_t *json_of_graphs(struct graph graph, const GPtrArray *stacks)
{
	json_t *graphs = json_object();
	struct frame *root = frame_tree(graph.profile, stacks, graph.of_stacks);
	for (graph.value = graph.of_stacks ? VALUE_ALLOCATOR : VALUE_TIME;
	     graph.value < COUNT_OF(measures); graph.value++)
		if (is_measured(&graph, root))
			set_json(graphs, measures[graph.value].name, json_of_graph(graph, root));
	frame_free(root);
	return graphs;
}

/* Returns the name of the graph that shows a cause. Resident memory needs a graph of its own, since
 * other processes and owners may have more of it. */
static const char *graph_of_cause(struct graph graph, const GPtrArray *all,
                                  const struct finding *finding, json_t *graphs)
{
	const enum site_measure measure = measure_of_cause(graph.profile, finding);
	graph.value = VALUE_ALLOCATOR;
	while (graph.value + 1 < COUNT_OF(measures) && measures[graph.value].of_sites != measure)
		graph.value++;
	if (measure != HELD_AT_PEAK && measure != HELD_PER_SECOND)
		return measures[graph.value].name;
	g_autoptr(GPtrArray) stacks = stacks_of_cause(graph.profile, all, finding);
	struct frame *root = frame_tree(graph.profile, stacks, true);
	graph.is_rate = measure == HELD_PER_SECOND;
	if (root->widths[graph.value] > 0)
		set_json(graphs, "cause", json_of_graph(graph, root));
	frame_free(root);
	return "cause";
}

json_t *report_flames(const struct profile *profile, const GPtrArray *all, const GArray *findings)
{
	g_autoptr(GPtrArray) stacks = summable_stacks(all);
	g_autoptr(json_t) indices = json_object();
	struct graph graph = {.profile = profile, .names = json_array(), .name_indices = indices};
	json_t *graphs = json_object();
	set_json(graphs, "stages", json_of_graphs(graph, stacks));
	graph.of_stacks = true;
	json_t *of_stacks = set_json(graphs, "stacks",
	                             stacks->len ? json_of_graphs(graph, stacks) : json_object());
	const char *of_cause =
	        findings->len ? graph_of_cause(graph, all, (const void *)findings->data, of_stacks)
	                      : NULL;
	return json_pack("{so so ss?}", "names", graph.names, "graphs", graphs, "ofCause",
	                 of_cause);
}
