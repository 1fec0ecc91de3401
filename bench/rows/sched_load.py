# SPDX-License-Identifier: GPL-2.0
"""The load signals during a switch, beside ftrace's probe events on the same tracepoints."""
from dynamic import dynamic_events
from measure import cost, ours, row, workload
from system import kernel_has

FAIR = workload('ring', 2, 20000, 'fair')


def averages(path):
    return ' '.join(f'{name}={path}.{name}'
                    for name in ('load_avg', 'runnable_avg', 'util_avg', 'util_est'))


def same_signals():
    """Less than ours: these cannot name an entity's task, nor leave out groups' queues."""
    queue = f'cpu=cfs_rq->rq->cpu {averages("cfs_rq->avg")}'
    return dynamic_events(
        f't:bench/se pelt_se_tp se {averages("se->avg")}',
        f't:bench/se_est sched_util_est_se_tp se {averages("se->avg")}',
        f't:bench/cfs pelt_cfs_tp {queue}',
        f't:bench/cfs_est sched_util_est_cfs_tp {queue}',
        't:bench/rt pelt_rt_tp cpu=rq->cpu util_avg=rq->avg_rt.util_avg',
        't:bench/dl pelt_dl_tp cpu=rq->cpu util_avg=rq->avg_dl.util_avg',
        't:bench/nr sched_update_nr_running_tp cpu=rq->cpu nr_running=rq->nr_running change')


def measure():
    what, ours_cost = 'sched_load: a switch in the fair class', cost(FAIR, ours('sched_load'))
    if kernel_has('FPROBE_EVENTS'):
        row(what, ours_cost, 'ftrace tracepoint probes', cost(FAIR, same_signals()), '1/2')
    else:
        row(what, ours_cost, '(ftrace cannot, here)')
