package sieve

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// spare keeps Go's collector from counting a large index when it lets the heap double. The index makes no garbage and has few
// pointers, so that room would only be wasted. Whoever sets GOGC has the last word.
func (x *Index) spare() {
	const least, usual = 32 << 20, 100
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.bytes < least && x.percent == 0 || os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), least)
	if percent := int(usual*max(live-int64(x.bytes), least)/live)/10*10 + 10; percent != x.percent {
		x.percent = percent
		debug.SetGCPercent(min(percent, usual))
	}
}
