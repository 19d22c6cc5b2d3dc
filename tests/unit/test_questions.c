#include "unit.h"

#include "threadtop/inspect/question.h"

static const struct stack whole = {.key = 1}, cut = {.key = 2, .cut = true};

static struct question *answered_question(struct map *questions)
{
    struct job job = {JOB_STACK, .pid = 7, .tid = 7, .note.stack = &whole};
    struct question *question = question_use(questions, &job);
    question_answer(question, &job, 0);
    return question;
}

TEST(the_first_part_of_a_stack_does_not_replace_a_whole_one)
{
    struct map questions = {0};
    struct question *question = answered_question(&questions);
    question_answer(question, &(struct job){JOB_STACK, .note.stack = &cut, .provisional = true},
                    SECOND);
    assert_ptr_equal(question->answer.stack, &whole);
    question_answer(question, &(struct job){JOB_STACK, .note.stack = &cut}, SECOND);
    assert_ptr_equal(question->answer.stack, &cut);
    questions_expire(&questions, NEVER);
    map_free(&questions);
}

TEST(a_stack_that_cannot_be_checked_is_given_up_in_time)
{
    struct map questions = {0};
    struct question *question = answered_question(&questions);
    unsigned version = question->version;
    question_put_off(question, 10 * SECOND);
    assert_ptr_equal(question->answer.stack, &whole);
    question_put_off(question, 30 * SECOND);
    assert_null(question->answer.stack);
    assert_int_not_equal(question->version, version);
    questions_expire(&questions, NEVER);
    map_free(&questions);
}
