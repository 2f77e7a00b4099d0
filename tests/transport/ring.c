#include "transport/shm/ring.h"

#include "support/random.h"
#include "support/unit.h"

enum {
    SIZE = 1024
};

static _Alignas(WEFT_CACHE_LINE) char memory[2 * SIZE];
static weft_ring_control control;

/* Fills a payload with what the stamps of the same lines will be a lap later. */
static void forge_stamps(uint32_t *payload, size_t length, uint64_t position)
{
    for (size_t i = 0; i < length / sizeof *payload; i++) {
        payload[i] = weft_ring_stamp(position + sizeof(weft_record) + i * sizeof *payload + SIZE);
    }
}

static bool write_one(weft_ring *writer, size_t length, int number)
{
    weft_record *record = weft_ring_reserve(writer, length);
    if (record) {
        weft_ring_clear_next(writer, length);
        forge_stamps(weft_record_payload(record, length), length, writer->position);
        record->length = (uint16_t)length;
        record->header.tag = number;
        weft_ring_publish(writer, record, length);
    }
    return record != NULL;
}

static void read_one(weft_ring *reader, int number)
{
    weft_record *record = weft_ring_peek(reader);
    ck_assert(record && record->header.tag == number);
    uint32_t expected[SIZE] = {0};
    forge_stamps(expected, record->length, reader->position);
    ck_assert_mem_eq(weft_record_payload(record, record->length), expected, record->length);
    weft_ring_consume(reader, record->length);
}

/* The second run crosses the point where stamps wrap round. */
START_TEST(records_come_in_order_and_old_payload_is_never_a_record)
{
    const uint64_t start = _i * (((uint64_t)1 << 32) - 20 * SIZE);
    weft_ring writer = {memory, &control, SIZE, start, start, 0};
    weft_ring reader = writer;
    control.consumed = start;
    uint64_t seed = 1;
    int written = 0;
    int read = 0;
    int refused = 0;
    for (int turn = 0; turn < 50000; turn++) {
        if (random_between(&seed, 0, 1)) {
            const bool is_long = random_between(&seed, 0, turn / 1000 % 2 * 30) == 0;
            const size_t most = is_long ? weft_ring_most_payload(SIZE) : 32;
            const bool fitted = write_one(&writer, 4 * random_between(&seed, 0, most / 4), written);
            ck_assert(fitted || written > read);
            written += fitted;
            refused += !fitted;
        } else if (read < written) {
            read_one(&reader, read++);
        } else {
            ck_assert_ptr_null(weft_ring_peek(&reader));
        }
    }
    ck_assert(refused > 0 && read > 10000);
    for (size_t i = weft_ring_footprint(SIZE); i < sizeof memory; i++) {
        ck_assert_int_eq(memory[i], 0);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, records_come_in_order_and_old_payload_is_never_a_record, 0, 2);
}
