#include "unit.h"

#include "threadtop/base/token_bucket.h"

#define EXACT 1e-9

TEST(a_token_bucket_fills_at_its_rate_up_to_its_capacity)
{
    struct token_bucket bucket = {.rate = 2, .capacity = 10};
    assert_near(token_bucket_level(&bucket, 3 * SECOND), 6, EXACT);
    assert_near(token_bucket_level(&bucket, 60 * SECOND), 10, EXACT);
    token_bucket_spend(&bucket, 60 * SECOND, 4);
    assert_near(token_bucket_level(&bucket, 61 * SECOND), 8, EXACT);
}

TEST(a_token_bucket_repays_a_bounded_debt)
{
    struct token_bucket bucket = {.rate = 2, .capacity = 10, .max_debt = 5};
    token_bucket_spend(&bucket, 0, 3);
    assert_near(token_bucket_level(&bucket, 0), -3, EXACT);
    token_bucket_spend(&bucket, 0, 1000);
    assert_near(token_bucket_level(&bucket, 0), -5, EXACT);
    assert_near(token_bucket_level(&bucket, 3 * SECOND), 1, EXACT);
}
