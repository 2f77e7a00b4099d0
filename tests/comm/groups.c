/* Groups, against lists of ranks. */
#include "comm/members.h"

#include <limits.h>
#include <string.h>

static members random_members(uint64_t *seed)
{
    const members all = in_any_order(size, seed);
    const int first = (int)random_between(seed, 0, size / 2);
    return part_of(all, first, (int)random_between(seed, 0, size - first));
}

static members filtered(members from, members other, bool shared)
{
    members kept = {0};
    for (int i = 0; i < from.count; i++) {
        if ((place_in(other, from.ranks[i]) != MPI_UNDEFINED) == shared) {
            kept.ranks[kept.count++] = from.ranks[i];
        }
    }
    return kept;
}

static int compared(members a, members b)
{
    if (a.count != b.count || filtered(a, b, false).count > 0) {
        return MPI_UNEQUAL;
    }
    return memcmp(a.ranks, b.ranks, a.count * sizeof(int)) == 0 ? MPI_IDENT : MPI_SIMILAR;
}

static void set_operations_keep_the_standards_order(void)
{
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        note("in round %d", (int)round);
        const members a = random_members(&seed);
        const members b = random_members(&seed);
        MPI_Group first = group_of(a);
        MPI_Group second = group_of(b);
        MPI_Group made;
        MPI_Group_union(first, second, &made);
        expect_group(made, joined(a, filtered(b, a, false)));
        MPI_Group_intersection(first, second, &made);
        expect_group(made, filtered(a, b, true));
        MPI_Group_difference(first, second, &made);
        expect_group(made, filtered(a, b, false));
        int result;
        MPI_Group_compare(first, second, &result);
        EXPECT_EQUAL(result, compared(a, b));
        expect_group(first, a);
        expect_group(second, b);
    }
}

static void ranks_and_ranges_choose_members(void)
{
    for (uint64_t round = 0, seed = 2; round < 2000; round++) {
        note("in round %d", (int)round);
        const members all = in_any_order(size, &seed);
        const int first = (int)random_between(&seed, 0, size - 1);
        const int last = (int)random_between(&seed, 0, size - 1);
        const int stride = (int)random_between(&seed, 1, 3) * (last < first ? -1 : 1);
        members places = {0};
        members chosen = {0};
        for (int i = 0; i <= (last - first) / stride; i++) {
            places.ranks[places.count++] = first + i * stride;
            chosen.ranks[chosen.count++] = all.ranks[first + i * stride];
        }
        int ranges[][3] = {{first, last, stride}};
        MPI_Group group = group_of(all);
        MPI_Group made;
        MPI_Group_incl(group, places.count, places.ranks, &made);
        expect_group(made, chosen);
        MPI_Group_range_incl(group, 1, ranges, &made);
        expect_group(made, chosen);
        MPI_Group_excl(group, places.count, places.ranks, &made);
        expect_group(made, filtered(all, chosen, false));
        MPI_Group_range_excl(group, 1, ranges, &made);
        expect_group(made, filtered(all, chosen, false));
        MPI_Group_free(&group);
    }
}

static void wrong_arguments_are_named(void)
{
    return_errors();
    MPI_Group group = group_of(in_order(size));
    MPI_Group made;
    int found;
    int backwards[][3] = {{0, 1, -1}};
    int endless[][3] = {{0, INT_MAX, 1}};
    int twice[][3] = {{0, 0, INT_MAX}, {0, 0, 1}};
    EXPECT_ERROR(MPI_Group_incl(group, 1, &size, &made), MPI_ERR_RANK, "ranks[0]");
    EXPECT(made == MPI_GROUP_NULL);
    EXPECT_ERROR(MPI_Group_excl(group, 2, (int[2]){0}, &made), MPI_ERR_RANK, "again");
    EXPECT_ERROR(MPI_Group_incl(group, -1, &rank, &made), MPI_ERR_ARG, "n is -1");
    EXPECT_ERROR(MPI_Group_range_incl(group, 1, backwards, &made), MPI_ERR_ARG, "steps of -1");
    EXPECT_ERROR(MPI_Group_range_incl(group, 1, endless, &made), MPI_ERR_RANK, "ranges[0]");
    EXPECT_ERROR(MPI_Group_range_excl(group, 2, twice, &made), MPI_ERR_RANK, "ranges[1]");
    EXPECT_ERROR(MPI_Group_translate_ranks(group, 1, &size, group, &found), MPI_ERR_RANK, "ranks1");
    MPI_Group_translate_ranks(group, 1, &(int){MPI_PROC_NULL}, MPI_GROUP_EMPTY, &found);
    EXPECT_EQUAL(found, MPI_PROC_NULL);
    MPI_Group stale = group;
    EXPECT(MPI_Group_fromint(MPI_Group_toint(group)) == group);
    MPI_Group_free(&group);
    EXPECT_ERROR(MPI_Group_size(stale, &found), MPI_ERR_GROUP, "not a group");
    EXPECT_ERROR(MPI_Group_free(&group), MPI_ERR_GROUP, "MPI_GROUP_NULL");
}

void run_cases(void)
{
    RUN(set_operations_keep_the_standards_order);
    RUN(ranks_and_ranges_choose_members);
    RUN(wrong_arguments_are_named);
}
