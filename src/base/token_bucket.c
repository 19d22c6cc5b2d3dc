#include "threadtop/base/token_bucket.h"

#include <math.h>

double token_bucket_level(const struct token_bucket *bucket, nanos now)
{
    double added = bucket->rate * seconds_of(now - bucket->updated_at);
    return fmin(bucket->tokens + added, bucket->capacity);
}

void token_bucket_spend(struct token_bucket *bucket, nanos now, double tokens)
{
    bucket->tokens = fmax(token_bucket_level(bucket, now) - tokens, -bucket->max_debt);
    bucket->updated_at = now;
}
