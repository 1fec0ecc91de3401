// SPDX-License-Identifier: GPL-2.0
/*
 * The disk "awkward", whose driver does what null_blk cannot. A read takes 20 ms for
 * its first half, is requeued for about 100 ms, and takes 20 ms for its second half.
 * A write is freed without ever being completed, once its bios have been ended.
 */
#include <linux/delay.h>
#include <linux/module.h>

#include "wrapper/block.h"

static struct gendisk *disk;

static void abandon(struct request *rq)
{
	struct bio_list bios = BIO_EMPTY_LIST;
	struct bio *bio;

	blk_steal_bios(&bios, rq);
	__blk_mq_end_request(rq, BLK_STS_OK);
	while ((bio = bio_list_pop(&bios)))
		bio_endio(bio);
}

static blk_status_t queue_rq(struct blk_mq_hw_ctx *hctx, const struct blk_mq_queue_data *data)
{
	struct request *rq = data->rq;

	blk_mq_start_request(rq);
	if (req_op(rq) != REQ_OP_READ) {
		abandon(rq);
		return BLK_STS_OK;
	}
	usleep_range(20000, 20001);
	if (rq->rq_flags & RQF_QUIET) {
		blk_mq_end_request(rq, BLK_STS_OK);
		return BLK_STS_OK;
	}
	/* The flag only marks the second half. */
	rq->rq_flags |= RQF_QUIET;
	blk_update_request(rq, BLK_STS_OK, blk_rq_bytes(rq) / 2);
	blk_mq_requeue_request(rq, false);
	blk_mq_delay_kick_requeue_list(hctx->queue, 100);
	return BLK_STS_OK;
}

static const struct blk_mq_ops queue_ops = { .queue_rq = queue_rq };
static const struct block_device_operations disk_ops = { .owner = THIS_MODULE };

static struct blk_mq_tag_set set = {
	.ops = &queue_ops,
	.nr_hw_queues = 1,
	.queue_depth = 16,
	.numa_node = NUMA_NO_NODE,
	.flags = BLK_MQ_F_BLOCKING,
};

static int __init awkward_init(void)
{
	int err = blk_mq_alloc_tag_set(&set);

	if (err)
		return err;
	disk = lt_blk_mq_alloc_disk(&set);
	err = PTR_ERR_OR_ZERO(disk);
	if (err)
		goto free_set;
	strscpy(disk->disk_name, "awkward", sizeof(disk->disk_name));
	disk->fops = &disk_ops;
	disk->flags = GENHD_FL_NO_PART;
	set_capacity(disk, SZ_1M);
	err = add_disk(disk);
	if (!err)
		return 0;
	put_disk(disk);
free_set:
	blk_mq_free_tag_set(&set);
	return err;
}
module_init(awkward_init);

static void __exit awkward_exit(void)
{
	del_gendisk(disk);
	put_disk(disk);
	blk_mq_free_tag_set(&set);
}
module_exit(awkward_exit);

MODULE_DESCRIPTION("A disk with partial completions and requeues, for the tests of latency-tracker");
MODULE_LICENSE("GPL");
