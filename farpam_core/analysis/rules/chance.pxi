# How often chance would have a label follow the occurrences of a condition. `chance.py` gives the reasons.
# This file is part of `_counting.pyx`.

from libc.math cimport exp

cdef enum:
    MOST_SAMPLED = 1000  # a condition's further occurrences would add time, and hardly change the means
    NEARBY = 8  # items that `first_near` looks among first


cdef struct RateTable:  # the arrays of `Rates`
    const int64_t* entity_of_record
    const double* own_weight
    const int64_t* n_events
    const double* pooled_time_share
    const double* pooled_log_miss
    const int64_t* first_cell
    const int64_t* cell_entity
    const double* cell_time_share
    const int64_t* cell_n_events
    const double* log_factorial


cdef struct Sampled:  # an occurrence of a condition
    int32_t entity
    int32_t n_reached  # the events that could follow it


cdef struct Sample:  # occurrences that are spread evenly over all of a condition's
    Sampled* each  # in order of their entities
    int32_t n


cdef RateTable rate_table(rates) except *:
    """The table points into the arrays of `rates`, which must outlive it."""
    return RateTable(
        whole_numbers(rates.entity_of_record),
        real_numbers(rates.own_weight),
        whole_numbers(rates.n_events),
        real_numbers(rates.pooled_time_share),
        real_numbers(rates.pooled_log_miss),
        whole_numbers(rates.first_cell),
        whole_numbers(rates.cell_entity),
        real_numbers(rates.cell_time_share),
        whole_numbers(rates.cell_n_events),
        real_numbers(rates.log_factorial),
    )


cdef const int64_t* whole_numbers(const int64_t[::1] array) except? NULL:
    return &array[0] if array.shape[0] else NULL


cdef const double* real_numbers(const double[::1] array) except? NULL:
    return &array[0] if array.shape[0] else NULL


cdef int take_sample(Grower* grower, const Frontier* frontiers, int32_t n, Sample* sample) except -1 nogil:
    """Samples `n` occurrences, which are in order of their records. The sample is on the matcher's stack."""
    cdef const Timeline* timeline = grower.matcher.timeline
    cdef const Frontier* frontier
    cdef Interval reach
    cdef int32_t i, first, stop, end
    sample.n = min(n, MOST_SAMPLED)
    sample.each = take_array[Sampled](grower.matcher.stack, sample.n)
    for i in range(sample.n):
        frontier = &frontiers[<int64_t>i * n // sample.n]
        reach = reach_of(grower.matcher, frontier)
        end = timeline.start[frontier.record + 1]
        first = first_at_least(timeline.latest, timeline.start[frontier.record], end, first_tick(reach))
        stop = first_near(timeline.least_earliest, first, end, (reach.high >> 1) + 1)
        sample.each[i] = Sampled(grower.rates.entity_of_record[frontier.record], n_reached=stop - first)
    return 0


cdef Chance chance_of(const RateTable* rates, const Sample* sample, int32_t label) noexcept nogil:
    """The means over the sample. Each occurrence has a mix of its entity's own chance and the pooled one."""
    cdef Chance total = Chance(by_time=0, by_shuffling=0)
    cdef int32_t cell = rates.first_cell[label]
    cdef int32_t stop = rates.first_cell[label + 1]
    cdef Sampled occurrence
    cdef double weight, own_miss, pooled_miss
    cdef bint has_label
    for occurrence in sample.each[:sample.n]:
        cell = first_near(rates.cell_entity, cell, stop, occurrence.entity)
        has_label = cell < stop and rates.cell_entity[cell] == occurrence.entity
        weight = rates.own_weight[occurrence.entity]
        total.by_time += (1 - weight) * rates.pooled_time_share[label]
        if has_label:
            total.by_time += weight * rates.cell_time_share[cell]
        if occurrence.n_reached == 0:
            continue
        pooled_miss = exp(occurrence.n_reached * rates.pooled_log_miss[label])
        total.by_shuffling += (1 - weight) * (1 - pooled_miss)
        if has_label:
            own_miss = miss_chance(rates, occurrence, rates.cell_n_events[cell])
            total.by_shuffling += weight * (1 - own_miss)
    return Chance(total.by_time / sample.n, total.by_shuffling / sample.n)


cdef inline double miss_chance(const RateTable* rates, Sampled occurrence, int64_t n_labelled) noexcept nogil:
    """The chance that no event in reach gets a label that so many of the entity's other events get."""
    cdef const double* log_factorial = rates.log_factorial
    cdef int64_t n_others = rates.n_events[occurrence.entity] - 1
    cdef int64_t n_beyond = n_others - occurrence.n_reached
    if n_beyond < n_labelled:
        return 0
    cdef double log_ways_beyond = log_factorial[n_beyond] - log_factorial[n_beyond - n_labelled]
    cdef double log_ways = log_factorial[n_others] - log_factorial[n_others - n_labelled]
    return exp(log_ways_beyond - log_ways)


cdef inline int32_t first_near(
    const int64_t* values, int32_t start, int32_t stop, int64_t value
) noexcept nogil:
    """`first_at_least`, but quicker if the answer is not far from the start."""
    cdef int64_t stride = NEARBY
    while start + stride < stop and values[start + stride - 1] < value:
        start += stride
        stride *= 2
    return first_at_least(values, start, min(start + stride, stop), value)
