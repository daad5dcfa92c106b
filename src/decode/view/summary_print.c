#include <inttypes.h>

#include "common/number.h"
#include "common/terminal.h"
#include "common/text.h"
#include "decode/view/summary.h"

#define NAME_COLUMNS 16
#define ROW_FORMAT " %4s %5s %14s %17s %15s\n"

static void print_row(FILE *out, const char *name, const char *cpu, const char *id,
		      const struct tally *tally)
{
	size_t used = terminal_put(out, name);

	fprintf(out, "%*s" ROW_FORMAT, (int)(NAME_COLUMNS - MIN(used, NAME_COLUMNS)), "", cpu, id,
		format_count(tally->bytes).text, format_count(tally->instructions).text,
		format_count(tally->ranges).text);
}

static void print_source(FILE *out, const struct source_summary *counted)
{
	const struct trace_source *source = counted->source;
	char cpu[16] = "-", id[16] = "-";

	if (source->cpu >= 0)
		text_format(cpu, sizeof(cpu), "%d", source->cpu);
	if (source->config.trace_id)
		text_format(id, sizeof(id), "0x%02x", source->config.trace_id);
	print_row(out, source->name, cpu, id, &counted->tally);
}

static void note_count(char *notes, size_t size, uint64_t count, const char *noun, const char *rest)
{
	if (count)
		text_append(notes, size, "%s%s %s%s%s", notes[0] ? "; " : "",
			    format_count(count).text, noun, plural(count), rest);
}

static void list_notes(const struct tally *tally, char *notes, size_t size)
{
	char first_missing[64];

	text_format(first_missing, sizeof(first_missing), " with no code, the first at 0x%" PRIx64,
		    tally->first_missing_address);
	notes[0] = '\0';
	note_count(notes, size, tally->messages, "message", "");
	note_count(notes, size, tally->unsynced_bytes, "byte", " skipped to reach a sync point");
	note_count(notes, size, tally->overflows, "overflow", "");
	note_count(notes, size, tally->errors, "bad packet", "");
	note_count(notes, size, tally->missing_code, "gap", first_missing);
	note_count(notes, size, tally->other_processes, "spell", " in other processes");
}

void summary_print_text(const struct summary *summary, FILE *out)
{
	const struct cskit_trace *trace = summary->trace;
	const char *separator = "\n";

	vector_foreach_item(buffer, &trace->buffers)
		terminal_paragraph(out, "", 4, "Buffer %s: %s byte%s, %s", buffer->name,
				   format_count(buffer->data.size).text, plural(buffer->data.size),
				   buffer->wrapped ? "wrapped, so it holds only the end of the run"
						   : "not wrapped");
	fprintf(out, "\n%-*s" ROW_FORMAT, NAME_COLUMNS, "SOURCE", "CPU", "ID", "BYTES",
		"INSTRUCTIONS", "RANGES");
	for (size_t i = 0; i < trace->sources.count; i++)
		print_source(out, &summary->sources[i]);
	print_row(out, "total", "", "", &summary->total);

	for (size_t i = 0; i < trace->sources.count; i++) {
		char notes[512];

		list_notes(&summary->sources[i].tally, notes, sizeof(notes));
		if (!notes[0])
			continue;
		fputs(separator, out);
		terminal_paragraph(out, "", 4, "%s: %s", trace->sources.items[i]->name, notes);
		separator = "";
	}
}

static void add_source(struct json sources, const struct source_summary *counted)
{
	const struct trace_source *source = counted->source;
	const struct tally *tally = &counted->tally;
	struct json object = json_add_object(sources, NULL);

	json_add_string(object, "name", source->name);
	json_add_index(object, "cpu", source->cpu);
	json_add_string(object, "buffer", source->buffer->name);
	json_add_count(object, "trace_id", source->config.trace_id);
	json_add_string(object, "engine", counted->engine);
	json_add_count(object, "bytes", tally->bytes);
	json_add_count(object, "instructions", tally->instructions);
	json_add_count(object, "ranges", tally->ranges);
	json_add_count(object, "messages", tally->messages);
	json_add_count(object, "unsynced_bytes", tally->unsynced_bytes);
	json_add_count(object, "overflows", tally->overflows);
	json_add_count(object, "missing_code", tally->missing_code);
	json_add_count(object, "errors", tally->errors);
	json_add_count(object, "other_processes", tally->other_processes);
}

void summary_add_json(const struct summary *summary, struct json root)
{
	const struct cskit_trace *trace = summary->trace;
	struct json list;

	json_add_count(root, "instructions", summary->total.instructions);
	json_add_count(root, "ranges", summary->total.ranges);
	list = json_add_array(root, "buffers");
	vector_foreach_item(buffer, &trace->buffers) {
		struct json object = json_add_object(list, NULL);

		json_add_string(object, "name", buffer->name);
		json_add_count(object, "bytes", buffer->data.size);
		json_add_bool(object, "wrapped", buffer->wrapped);
	}
	list = json_add_array(root, "sources");
	for (size_t i = 0; i < trace->sources.count; i++)
		add_source(list, &summary->sources[i]);
	list = json_add_array(root, "warnings");
	vector_foreach_item(text, &trace->warnings)
		json_add_string(list, NULL, text);
	vector_foreach_item(text, &summary->warnings)
		json_add_string(list, NULL, text);
}
