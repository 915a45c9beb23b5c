#include "src/merge/timeline_rows.h"

#include "src/format/writer_protocol.h"

#include <string.h>

/* A rank's ticks on the job's time axis. */
struct axis {
    struct gpm_clock_alignment from;
    double ns_per_tick;
    int64_t drift_ppb, error_ns;
};

struct timeline_output {
    const struct gpm_journal_reader *reader;
    const struct gpm_dictionary *dictionary;
    struct gpm_byte_sink *sink;
    struct axis axis;
    int64_t next_id;
    struct gpm_map ids; /* id + 1 of each event that has fields, by node and start */
};

static const struct gpm_timeline_chunk *next_chunk(const struct gpm_journal_reader *reader,
                                                   const void *after)
{
    const struct gpm_record *record = after;
    do
        record = gpm_reader_next(reader, record);
    while (record && record->type != GPM_RECORD_EVENTS);
    return (const struct gpm_timeline_chunk *)record;
}

static const struct gpm_event *end_of(const struct gpm_timeline_chunk *chunk)
{
    uint32_t count = GPM_LOAD(chunk->count);
    return chunk->events + GPM_MIN(count, (uint32_t)GPM_CHUNK_EVENTS);
}

static bool has_allocation(const struct gpm_event *event)
{
    return event->kind > GPM_EVENT_GPU && event->kind < GPM_EVENT_FIELD;
}

void gpm_timeline_define_texts(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary)
{
    for (const struct gpm_timeline_chunk *chunk = NULL; (chunk = next_chunk(reader, chunk));) {
        const struct gpm_event *end = end_of(chunk);
        for (const struct gpm_event *event = chunk->events; event < end; event++) {
            if (event->kind == GPM_EVENT_FIELD) {
                gpm_reader_text_item(reader, dictionary, event->field);
            } else if (has_allocation(event)) {
                gpm_reader_text_item(reader, dictionary, event->space);
                gpm_reader_text_item(reader, dictionary, event->label);
            }
        }
    }
}

static int64_t to_int64(double number)
{
    return number > -0x1p62 && number < 0x1p62 ? (int64_t)number : 0;
}

/* With one alignment the drift is unknown, and with none, the offset too. */
static struct axis axis_of(const struct gpm_journal_header *header)
{
    struct gpm_clock_alignment first = header->alignments[0], last = header->alignments[1];
    struct axis axis = {
        .from = first.ticks ? first : (struct gpm_clock_alignment){.ticks = header->start_ticks},
        .ns_per_tick = header->ns_per_tick,
        .error_ns = header->rank ? GPM_UNKNOWN : 0};
    if (!first.ticks || last.ticks <= first.ticks)
        return axis;
    /* No clock drifts by more than this. What is beyond it is the alignments' own error, and would
     * stretch the events of a short run. */
    const double max_drift = 500e-6;
    double own_ns = (double)(last.ticks - first.ticks) * header->ns_per_tick;
    double drift = ((double)last.job_ns - (double)first.job_ns) / own_ns - 1;
    double corrected = GPM_MAX(-max_drift, GPM_MIN(drift, max_drift));
    double residual_ns = (drift > corrected ? drift - corrected : corrected - drift) * own_ns;
    axis.ns_per_tick *= 1 + corrected;
    axis.drift_ppb = to_int64(corrected * 1e9);
    axis.error_ns = to_int64(GPM_MAX((double)first.error_ns, (double)last.error_ns + residual_ns));
    return axis;
}

/* Before the first alignment the rank's own rate is the better one: in a short run, the line
 * through the two would magnify their errors. */
static int64_t job_ns(const struct timeline_output *output, uint64_t ticks)
{
    const struct axis *axis = &output->axis;
    double since = (double)(int64_t)(ticks - axis->from.ticks);
    double rate = since < 0 ? output->reader->header.ns_per_tick : axis->ns_per_tick;
    return to_int64((double)axis->from.job_ns + since * rate);
}

static int64_t text_of(const struct timeline_output *output, int64_t ref)
{
    return gpm_reader_value(output->reader, output->dictionary, ref, GPM_RECORD_TEXT);
}

static struct gpm_timeline_row row_of(struct timeline_output *output, const struct gpm_event *event)
{
    bool is_gpu = event->kind == GPM_EVENT_GPU;
    bool is_transfer = event->kind >= GPM_EVENT_UVM_HTOD && event->kind <= GPM_EVENT_UVM_DTOD;
    int64_t *id = gpm_map_find(&output->ids, event->node + 1ULL, event->start);
    if (id)
        *id = output->next_id + 1;
    return GPM_FILE_ROW(
        timeline, .rank = output->reader->header.rank, .id = output->next_id++,
        .event = event->kind,
        .node = gpm_reader_value(output->reader, output->dictionary, event->node, GPM_RECORD_NODE),
        .start_ns = job_ns(output, event->start), .end_ns = job_ns(output, event->end),
        .thread = event->thread, .device = is_gpu || is_transfer ? event->device : GPM_UNKNOWN,
        .stream = is_gpu ? (int64_t)event->stream : GPM_UNKNOWN,
        .launch_ns = is_gpu && event->launch ? job_ns(output, event->launch) : GPM_UNKNOWN,
        .peer = event->kind == GPM_EVENT_SPAN ? event->peer : GPM_UNKNOWN, .bytes = event->bytes,
        .space = has_allocation(event) ? text_of(output, event->space) : GPM_UNKNOWN,
        .label = has_allocation(event) ? text_of(output, event->label) : GPM_UNKNOWN);
}

static void write_event(struct timeline_output *output, const struct gpm_event *event)
{
    struct gpm_timeline_row row = row_of(output, event);
    gpm_block_write(output->sink, GPM_TABLE_timeline, &row, sizeof row);
}

/* What was still open when the profile ended lasts until then. */
static void write_open_spans(struct timeline_output *output)
{
    const struct gpm_journal_reader *reader = output->reader;
    uint64_t end = reader->end_ticks;
    for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));) {
        uint64_t opened =
            record->type == GPM_RECORD_NODE ? ((const struct gpm_node *)record)->opened : 0;
        if (opened > GPM_OPEN_UNMEASURED && opened <= GPM_MIN(end, reader->header.timeline.end) &&
            end >= reader->header.timeline.start)
            write_event(output, &(struct gpm_event){.kind = GPM_EVENT_SPAN,
                                                    .node = (gpm_ref)gpm_reader_ref(reader, record),
                                                    .start = opened,
                                                    .end = end,
                                                    .thread = gpm_reader_thread(reader, record),
                                                    .peer = GPM_UNKNOWN,
                                                    .bytes = GPM_UNKNOWN});
    }
}

static void write_field_text(struct gpm_byte_sink *sink, const struct gpm_event *part,
                             const struct gpm_event *end)
{
    char value[GPM_MAX_FIELD_BYTES + sizeof part->text];
    size_t length = 0;
    do {
        memcpy(value + length, part->text, sizeof part->text);
        length += sizeof part->text;
    } while (++part < end && part->kind == GPM_EVENT_MORE_TEXT && length < GPM_MAX_FIELD_BYTES);
    gpm_block_write(sink, GPM_BLOCK_INLINE_TEXT, value, strnlen(value, length));
}

static void write_field(struct timeline_output *output, const struct gpm_event *field,
                        const struct gpm_event *end)
{
    const int64_t *id = gpm_map_find(&output->ids, field->node + 1ULL, field->start);
    if (!id || !*id)
        return; /* its event was not kept */
    struct gpm_timeline_fields_row row =
        GPM_FILE_ROW(timeline_fields, .rank = output->reader->header.rank, .id = *id - 1,
                     .field = text_of(output, field->field), .value = 0 /* the inline text */);
    write_field_text(output->sink, field, end);
    gpm_block_write(output->sink, GPM_TABLE_timeline_fields, &row, sizeof row);
}

static void write_message(struct timeline_output *output, const struct gpm_event *event)
{
    struct gpm_timeline_messages_row row = GPM_FILE_ROW(
        timeline_messages, .rank = output->reader->header.rank,
        .is_send = event->kind == GPM_EVENT_SENT, .peer = event->peer,
        .channel = (int64_t)(event->channel >> 1),
        .number = event->number == GPM_NO_NUMBER ? GPM_UNKNOWN : (int64_t)event->number,
        .start_ns = job_ns(output, event->start), .thread = event->thread, .bytes = event->bytes);
    gpm_block_write(output->sink, GPM_TABLE_timeline_messages, &row, sizeof row);
}

bool gpm_write_timeline_rows(const struct gpm_journal_reader *reader,
                             const struct gpm_dictionary *dictionary, struct gpm_byte_sink *sink)
{
    if (!reader->header.timeline.end)
        return true;
    struct timeline_output output = {.reader = reader,
                                     .dictionary = dictionary,
                                     .sink = sink,
                                     .axis = axis_of(&reader->header),
                                     .ids = GPM_MAP_OF(int64_t)};
    struct gpm_clocks_row clock =
        GPM_FILE_ROW(clocks, .rank = reader->header.rank,
                     .offset_ns = job_ns(&output, reader->header.start_ticks),
                     .drift_ppb = output.axis.drift_ppb, .error_ns = output.axis.error_ns);
    gpm_block_write(sink, GPM_TABLE_clocks, &clock, sizeof clock);

    /* A field may lie before or after its event, so it takes three passes to join them. */
    bool ok = true;
    const struct gpm_timeline_chunk *chunk = NULL;
    while ((chunk = next_chunk(reader, chunk)))
        for (const struct gpm_event *event = chunk->events; event < end_of(chunk); event++)
            if (event->kind == GPM_EVENT_FIELD)
                ok &= gpm_map_put(&output.ids, event->node + 1ULL, event->start) != NULL;
    while ((chunk = next_chunk(reader, chunk)))
        for (const struct gpm_event *event = chunk->events; event < end_of(chunk); event++)
            if (event->kind < GPM_EVENT_FIELD)
                write_event(&output, event);
    write_open_spans(&output);
    while (output.ids.count && (chunk = next_chunk(reader, chunk)))
        for (const struct gpm_event *event = chunk->events; event < end_of(chunk); event++)
            if (event->kind == GPM_EVENT_FIELD)
                write_field(&output, event, end_of(chunk));
    for (chunk = NULL; (chunk = next_chunk(reader, chunk));)
        for (const struct gpm_event *event = chunk->events; event < end_of(chunk); event++)
            if (event->kind == GPM_EVENT_SENT || event->kind == GPM_EVENT_RECEIVED)
                write_message(&output, event);
    gpm_map_clear(&output.ids);
    return ok;
}
