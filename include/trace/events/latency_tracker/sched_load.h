/* SPDX-License-Identifier: GPL-2.0 */
/* The events of sched_load; see ../latency_tracker_fields.h. */

#define LT_TASK_LOAD(as)							\
	LT_LIST(LT_TASK(as)							\
		as##_HEAD(INT, cpu)						\
		as##_S64(load_avg)						\
		as##_S64(runnable_avg)						\
		as##_S64(util_avg)						\
		as##_S64(util_est)						\
		as##_INT(util_est_enqueued)					\
		as##_INT(util_est_ewma)						\
		as##_INT(uclamp_min)						\
		as##_INT(uclamp_max)						\
		as##_INT(running))

#define LT_CPU_LOAD(as)								\
	LT_LIST(as##_HEAD(INT, cpu)						\
		as##_TEXT(class)						\
		as##_S64(load_avg)						\
		as##_S64(runnable_avg)						\
		as##_S64(util_avg)						\
		as##_S64(util_est)						\
		as##_INT(uclamp_min)						\
		as##_INT(uclamp_max))

#define LT_CPU_NR_RUNNING(as)							\
	LT_LIST(as##_HEAD(INT, cpu)						\
		as##_INT(nr_running)						\
		as##_INT(change))

#define LT_SCHED_LOAD_EVENTS(as)						\
	LT_LIST(as##_EVENT(task_load, LT_TASK_LOAD)				\
		as##_EVENT(cpu_load, LT_CPU_LOAD)				\
		as##_EVENT(cpu_nr_running, LT_CPU_NR_RUNNING))
