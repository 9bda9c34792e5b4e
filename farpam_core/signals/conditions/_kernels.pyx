"""The detector of conditions. The .pxi files hold its parts, each a struct with the functions that update it.

A detector that is all zeros has seen no reading. Stores keep detectors as their bytes, so every field is 8
bytes wide, and a change to a field or to its meaning needs a migration that has the series derived anew.
"""

from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport INT64_MAX, int64_t, uint8_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

import numpy as np

cdef enum:  # in the order of `detect.NAMES`
    NORMAL
    HIGH
    LOW
    ERRATIC
    STUCK
    SILENT
    EXTREME

cdef enum:
    ROWS_PER_CHECK = 1 << 18  # about a hundredth of a second of work

cdef int64_t NEVER = INT64_MAX
cdef double TICKS = 1e6
# The next reading is overdue after so many beats more than `lull_limit` takes for usual.
cdef double OVERDUE_BEATS = 3
# A series is taken to be logged on change if it never repeats a value, although so many of its steps were
# as small as any, and so many of its intervals were off the beat.
cdef int64_t ON_CHANGE_STEPS = 30
cdef int64_t ON_CHANGE_INTERVALS = 3


cdef struct Settings:
    double sensitivity
    int64_t learn_span  # in ticks, like the other durations; 0 if there is none
    int64_t on_delay  # -1 if there is none
    int64_t max_hole  # 0 to go by the cadence
    int64_t now  # the clock's time, or later than any for plain numbers
    bint dated
    bint derivative
    bint is_held


include "../_interrupts.pxi"
include "_pace.pxi"
include "_meaning.pxi"
include "_recent.pxi"
include "_normal.pxi"
include "_extremes.pxi"
include "_judge.pxi"
include "_learner.pxi"


cdef struct Detector:
    int64_t n_rows  # markers included
    int64_t n_readings
    int64_t last_time  # of the last reading that was no marker
    double last_value
    int64_t judged_time  # of the last that was judged, or was a counter's reset
    int64_t overdue  # if no reading comes by then, it is in the condition below
    int64_t overdue_condition
    int64_t passed_overdue  # one that was still to come when a reading with a later date was seen, or 0
    int64_t reported  # the condition of the last event
    int64_t since  # when its values stopped being normal
    int64_t generation_end  # for the lulls
    Cadence cadence
    Lulls intervals
    Meaning meaning
    Learner learner


cdef struct Event:
    int64_t series
    int64_t time
    int64_t kind


DETECTOR_BYTES = sizeof(Detector)


cdef inline int report(
    Detector* detector, int64_t condition, Event event, vector[Event]& events
) except -1 nogil:
    if condition != detector.reported:
        detector.reported = condition
        event.kind = condition
        events.push_back(event)
    return 0


cdef inline bint is_overdue(const Detector* detector, int64_t time, const Settings* settings) noexcept nogil:
    """Whether `overdue_condition` begins before this time. A date in the future starts none today."""
    if not detector.n_readings or detector.reported == detector.overdue_condition or time <= detector.overdue:
        return False
    return not detector.last_time <= settings.now < detector.overdue


cdef inline bint is_on_change(const Detector* detector, const Settings* settings) noexcept nogil:
    cdef const Recent* recent = &detector.learner.recent
    if settings.is_held or detector.cadence.lead < REGULAR_LEAD:
        return True
    if recent.has_repeated or detector.cadence.n_off_beat < ON_CHANGE_INTERVALS:
        return False
    return recent.n_least_steps >= ON_CHANGE_STEPS


cdef inline void set_overdue(Detector* detector, const Settings* settings) noexcept nogil:
    """A series that has no next reading falls silent. One that is logged on change stays as it is."""
    cdef double wait = settings.max_hole
    cdef int64_t condition = detector.learner.judge.condition
    detector.overdue = NEVER
    detector.overdue_condition = SILENT
    if is_on_change(detector, settings):
        if condition != detector.reported:  # it waits for `on_delay` to pass
            detector.overdue = detector.since + settings.on_delay
            detector.overdue_condition = condition
            return
        if not settings.max_hole:
            return
    if not settings.max_hole:
        wait = lull_limit(&detector.intervals, OVERDUE_BEATS * detector.cadence.beat)
    wait += max(settings.on_delay, 0)
    if wait < NEVER // 2:
        detector.overdue = detector.last_time + <int64_t> wait


cdef inline double quantity(Detector* detector, int64_t time, double value, bint derivative) noexcept nogil:
    """What is judged of any reading but the first: its value, its rate, or NaN if it tells none."""
    cdef Meaning* meaning = &detector.meaning
    cdef bint was_counter = meaning.is_counter
    cdef int64_t wait = time - detector.judged_time
    note_change(meaning, detector.last_value, value, time - detector.last_time)
    if meaning.is_counter != was_counter and not derivative:
        memset(&detector.learner, 0, sizeof(Learner))
    if not derivative and not meaning.is_counter:
        return value
    if meaning.is_counter and value < detector.last_value:
        detector.judged_time = time
        return NAN
    if meaning.is_counter and is_waiting(meaning):
        return NAN
    return (value - detector.last_value) * TICKS / wait


cdef inline double take_reading(
    Detector* detector, Event at, double value, const Settings* settings, vector[Event]& events
) except? -1 nogil:
    """One step, for the reading of the series and time in `at`. Returns what was judged of it, or NaN."""
    cdef bint is_missing = is_marker(&detector.meaning, value)
    detector.n_rows += 1
    if is_overdue(detector, at.time + is_missing, settings):
        report(detector, detector.overdue_condition, Event(at.series, detector.overdue, 0), events)
    elif detector.last_time <= settings.now < detector.overdue < at.time:
        detector.passed_overdue = detector.overdue
    if is_missing:
        return NAN

    cdef double judged = NAN if settings.derivative else value
    cdef bint was_silent = detector.reported == SILENT
    if detector.n_readings:
        note_pace(detector, at.time, was_silent, settings)
        judged = quantity(detector, at.time, value, settings.derivative)
    else:
        detector.judged_time = at.time
    note_value(&detector.meaning, value)
    detector.n_readings += 1
    detector.last_time = at.time
    detector.last_value = value

    cdef int64_t before = detector.learner.judge.condition
    if not isnan(judged) and take_judged(detector, judged, was_silent, settings):
        events.push_back(Event(at.series, at.time, EXTREME))
    cdef int64_t condition = detector.learner.judge.condition
    if before == NORMAL:
        detector.since = at.time
    if condition == NORMAL or at.time - detector.since >= settings.on_delay:
        report(detector, condition, at, events)
    elif was_silent:
        report(detector, NORMAL, at, events)
    set_overdue(detector, settings)
    return judged


cdef inline void note_pace(
    Detector* detector, int64_t time, bint was_silent, const Settings* settings
) noexcept nogil:
    """Takes account of the interval that leads to a reading."""
    cdef Cadence* cadence = &detector.cadence
    cdef Learner* learner = &detector.learner
    cdef int64_t interval = time - detector.last_time
    cdef double per_day
    # What is usual grows by a beat at a time, so that ever longer outages do not each excuse the next.
    cdef double most_growth = INFINITY if is_on_change(detector, settings) else cadence.beat
    note_interval(cadence, interval, was_silent)
    note_lull(&detector.intervals, interval, time, was_silent, most_growth)
    if learner.recent.n_values and interval <= settings.learn_span:  # or a date may be wrong
        learner.time_learned += interval
    if detector.n_readings >= detector.generation_end:
        age_lulls(&detector.intervals)
        age_lulls(&learner.recent.runs)
        per_day = readings_a_day(cadence, settings.dated)
        detector.generation_end = end_of_generation(detector.n_readings, per_day)


cdef inline bint take_judged(
    Detector* detector, double value, bint was_silent, const Settings* settings
) noexcept nogil:
    """Passes what is judged of the last reading to the learner, and says whether it is extreme."""
    cdef Learner* learner = &detector.learner
    cdef const Cadence* cadence = &detector.cadence
    cdef double per_day = readings_a_day(cadence, settings.dated)
    cdef double wait = cadence.mean_interval if was_silent else detector.last_time - detector.judged_time
    detector.judged_time = detector.last_time
    if learner.recent.n_values:
        pass_time(learner, wait / cadence.mean_interval / per_day, per_day)
    else:
        start_learner(learner, value)
    cdef bint is_hasty = 0 <= settings.on_delay < 2 * cadence.beat
    cdef bint is_sparse = is_on_change(detector, settings) and detector.n_readings > 2 * REGULAR_LEAD
    take_value(&learner.recent, value, was_silent or is_hasty or is_sparse)
    learn_or_judge(learner, settings, per_day)
    cdef bint is_record = is_extreme(&learner.extremes, &learner.recent)
    return is_record and learner.recent.n_values > WARM_UP


cdef inline void write_bands(
    const Detector* detector, const Settings* settings, double* bands
) noexcept nogil:
    """The ends of the band for readings, and of that for their mean. NaN until there are any."""
    cdef const Learner* learner = &detector.learner
    cdef Span reading = Span(NAN, NAN)
    cdef Span mean = Span(NAN, NAN)
    cdef Margins margins
    if learner.is_warm:
        margins = margins_of(&learner.normal, &learner.recent, settings.sensitivity)
        reading = around(learner.normal.in_force.reading, margins.reading, NORMAL)
        mean = around(learner.normal.in_force.mean, margins.mean, NORMAL)
    bands[0] = reading.low
    bands[1] = reading.high
    bands[2] = mean.low
    bands[3] = mean.high


def run_detectors(
    const int64_t[::1] offsets,
    const int64_t[::1] time,
    const double[::1] value,
    const double[::1] sensitivity,
    const int64_t[::1] present,
    Settings settings,
    int64_t keep_every,
    uint8_t[:, ::1] detectors,  # updated
    int64_t[::1] overdue,  # written, like the rest
    double[:, ::1] bands,
    uint8_t[::1] is_counter,
    int64_t[::1] n_markers,
    double[:, ::1] trace,
):
    """`detect.Detection` says what the arrays hold. `trace` may have no rows.

    Returns the events, and the rows after which detectors were kept, with those detectors.
    """
    cdef vector[Event] events
    cdef vector[int64_t] kept_rows
    cdef vector[Detector] kept
    cdef Detector detector
    cdef Py_ssize_t series, row
    cdef double judged
    with nogil:
        for series in range(offsets.shape[0] - 1):
            memcpy(&detector, &detectors[series, 0], sizeof(Detector))
            settings.sensitivity = sensitivity[series]
            for row in range(offsets[series], offsets[series + 1]):
                check_interrupt_at(row)
                judged = take_reading(&detector, Event(series, time[row], 0), value[row], &settings, events)
                if keep_every and detector.n_rows % keep_every == 0:
                    kept_rows.push_back(row)
                    kept.push_back(detector)
                if trace.shape[0]:
                    trace[row, 0] = judged
                    trace[row, 1] = NAN if isnan(judged) else detector.learner.recent.mean
                    trace[row, 2] = detector.meaning.is_counter
                    write_bands(&detector, &settings, &trace[row, 3])

            # What is overdue at the end is not remembered, since a reading may yet come in time.
            overdue[series] = detector.overdue
            if is_overdue(&detector, present[series], &settings):
                events.push_back(Event(series, detector.overdue, detector.overdue_condition))
            if detector.reported == detector.overdue_condition or not detector.n_readings:
                overdue[series] = NEVER
            if detector.passed_overdue:
                overdue[series] = detector.passed_overdue
            write_bands(&detector, &settings, &bands[series, 0])
            is_counter[series] = detector.meaning.is_counter
            n_markers[series] = detector.n_rows - detector.n_readings
            memcpy(&detectors[series, 0], &detector, sizeof(Detector))
    event_table = np.frombuffer(as_bytes(events.data(), events.size() * sizeof(Event)), np.int64)
    rows = np.frombuffer(as_bytes(kept_rows.data(), kept_rows.size() * sizeof(int64_t)), np.int64)
    kept_table = np.frombuffer(as_bytes(kept.data(), kept.size() * sizeof(Detector)), np.uint8)
    return event_table.reshape(-1, 3), rows, kept_table.reshape(-1, sizeof(Detector))


cdef bytes as_bytes(const void* data, size_t n_bytes):
    return (<const char*> data)[:n_bytes] if n_bytes else b""
