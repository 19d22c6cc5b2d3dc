/* The archives of elfutils 0.192, as in Debian 13, call these wrappers of tsearch(3) and do not
 * contain them (elfutils bug 32293). They are weak, in case a distribution has added its own. */
#include <elfutils/version.h>
#include <search.h>
#include <stddef.h>

#if _ELFUTILS_PREREQ(0, 192) && !_ELFUTILS_PREREQ(0, 193)

/* A lock follows the root. No two threads share a handle of elfutils here, so it is not taken. */
struct search_tree {
    void *root;
};

#define WEAK(declaration)                                                                          \
    __attribute__((weak)) declaration;                                                             \
    declaration

WEAK(void eu_search_tree_init(struct search_tree *tree))
{
    tree->root = NULL;
}

WEAK(void eu_search_tree_fini(struct search_tree *tree, void (*free_key)(void *)))
{
    tdestroy(tree->root, free_key);
    tree->root = NULL;
}

WEAK(void *eu_tsearch(const void *key, struct search_tree *tree, comparison_fn_t compare))
{
    return tsearch(key, &tree->root, compare);
}

WEAK(void *eu_tfind(const void *key, struct search_tree *tree, comparison_fn_t compare))
{
    return tfind(key, &tree->root, compare);
}

WEAK(void *eu_tdelete(const void *key, struct search_tree *tree, comparison_fn_t compare))
{
    return tdelete(key, &tree->root, compare);
}

#endif
