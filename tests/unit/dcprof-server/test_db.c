#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "server/store/db.h"
#include "tests/unit/unit.h"

enum {
    WRITERS = 8,
    WRITES = 40,
};

struct writer {
    pthread_t thread;
    struct store *store;
    int64_t first;
    int wrong_outcomes;
};

static bool is_stored(struct store *store, int64_t number)
{
    struct db *db = db_read(store);
    struct error error;
    int64_t count = DB_NUMBER(db, "SELECT count(*) FROM numbers WHERE number = ?", db_int(number));

    return db_end(db, &error) == 0 && count == 1;
}

/* Every third transaction breaks a constraint after its first change. */
static void *write_numbers(void *argument)
{
    struct writer *writer = argument;

    for (int64_t number = writer->first; number < writer->first + WRITES; number++) {
        struct db *db = db_write(writer->store, number % 5 ? DB_DURABLE : DB_REDOABLE);
        bool sound = number % 3 != 0;
        struct error error;

        for (int times = sound ? 1 : 2; times > 0; times--)
            DB_RUN(db, "INSERT INTO numbers VALUES (?)", db_int(number));
        usleep(100); /* for others to queue */
        writer->wrong_outcomes += (db_end(db, &error) == 0) != sound;
        writer->wrong_outcomes += is_stored(writer->store, number) != sound;
    }
    return NULL;
}

UNIT_TEST(writers_that_share_a_commit_succeed_and_fail_alone)
{
    char folder[] = "/tmp/dcprof-test-XXXXXX";
    char *path = xasprintf("%s/test.db", mkdtemp(folder));
    struct writer writers[WRITERS];
    struct error error;
    struct store *store = store_open(path, &error);

    assert_non_null(store);
    assert_int_equal(
        db_run_alone(store, "CREATE TABLE numbers (number UNIQUE)", DB_VALUES(), &error), 0);
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){.store = store, .first = (int64_t)i * WRITES};
        pthread_create(&writers[i].thread, NULL, write_numbers, &writers[i]);
    }
    for (int i = 0; i < WRITERS; i++) {
        pthread_join(writers[i].thread, NULL);
        assert_int_equal(writers[i].wrong_outcomes, 0);
    }
    store_close(store);
    unlink(path);
    rmdir(folder);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writers_that_share_a_commit_succeed_and_fail_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
