/* Usage: unit-tests [--list | NAME] */
#include "unit.h"

#include "threadtop/base/text.h"

#include <math.h>
#include <stdio.h>

enum { MAX_TESTS = 1024 };

static struct CMUnitTest tests[MAX_TESTS];
static size_t count;

void unit_register(const char *name, CMUnitTestFunction test)
{
    if (count == MAX_TESTS)
        abort();
    tests[count++] = (struct CMUnitTest){.name = name, .test_func = test};
}

void unit_near(double value, double expected, double tolerance, const char *what, const char *file,
               int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%s is %g, not within %g of %g\n", what, value, tolerance, expected);
    _fail(file, line);
}

uint64_t unit_random(uint64_t *seed, uint64_t bound)
{
    *seed = hash_number(*seed, 0);
    return *seed % bound;
}

int main(int argc, char **argv)
{
    text_init();
    if (argc > 1 && argv[1][0] == '-') {
        for (size_t i = 0; i < count; i++)
            puts(tests[i].name);
        return 0;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("units", tests, count, NULL, NULL) != 0;
}
