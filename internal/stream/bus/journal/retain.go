package journal

import "time"

// Each step of housekeeping is small, since commits wait for it.
const (
	stepBlocks = 1024
	stepBytes  = 32 << 20
	stepPages  = 512
)

func (j *journal) retain() {
	tick := time.NewTicker(min(max(j.retention/10, pollPause), time.Minute))
	defer tick.Stop()
	for {
		select {
		case <-j.life.Done():
			return
		case <-tick.C:
		}
		if j.claimed.Load() {
			_ = j.expire(time.Now().Add(-j.retention)) // a file that fails here fails the writers too
		}
	}
}

// expire removes the blocks that were written before a time.
func (j *journal) expire(before time.Time) error {
	for {
		more := make(chan bool, 1)
		err := j.do(j.life, func(g *group) error {
			more <- g.removeBlocks(before.UnixMicro()) || g.shrink()
			return nil
		})
		if err != nil || !<-more {
			return err
		}
	}
}

// removeBlocks takes only the oldest, so that what a stream has lost is told by one number.
func (g *group) removeBlocks(before int64) bool {
	var name string
	var seq, written, newest, size, blocks, bytes int64
	for ; blocks < stepBlocks && bytes < stepBytes; blocks++ {
		if !g.get([]any{&seq, &name, &written, &newest, &size}, `SELECT seq, stream, written, newest, size FROM blocks ORDER BY seq LIMIT 1`) || written >= before {
			break
		}
		g.exec(`UPDATE streams SET lost_seq = ?, lost_time = max(lost_time, ?) WHERE name = ?`, seq, newest, name)
		g.exec(`DELETE FROM blocks WHERE seq = ?`, seq)
		bytes += size
	}
	if blocks > 0 { // Sync allows for a process that had not seen these removals
		g.exec(`DELETE FROM notes WHERE value IS NULL AND seq < (SELECT max(lost_seq) FROM streams)`)
	}
	return blocks > 0
}

// shrink gives pages back to the file system. It leaves a tenth free, since new blocks would soon take it again.
func (g *group) shrink() bool {
	var free, all int64
	if !g.get([]any{&free, &all}, `SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count`) || free <= all/10 {
		return false
	}
	for range min(free, stepPages) {
		g.exec(`PRAGMA incremental_vacuum(1)`)
	}
	return true
}
