package store

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

// Options returns those of a store whose memtables each take some bytes, out of the cache.
func Options(cache *pebble.Cache, memtable int64, log *slog.Logger) *pebble.Options {
	o := &pebble.Options{
		Cache: cache, MemTableSize: uint64(min(max(memtable, 256<<10), 1<<30)), Logger: logger{log},
		FormatMajorVersion: pebble.FormatValueSeparation, L0CompactionThreshold: 4, L0StopWritesThreshold: 24,
	}
	// Most of what is written is soon deleted. A small base level spares what lasts from being rewritten with it.
	o.LBaseMaxBytes = int64(o.MemTableSize)
	o.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // the other levels follow it
	// A plan stores its rows in blocks that soon expire, which compactions then need not copy.
	o.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{Enabled: true, MinimumSize: 1024, MaxBlobReferenceDepth: 100, RewriteMinimumAge: time.Minute, TargetGarbageRatio: 0.5}
	}
	return o
}

// ForPacked suits options to values that are mostly compressed, some KiB long, and soon deleted.
func ForPacked(o *pebble.Options) {
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	o.Levels[0].BlockSize, o.Levels[1].BlockSize = 32<<10, 16<<10 // each is a write of its own
	o.L0CompactionThreshold = 8
}

type logger struct{ *slog.Logger }

func (l logger) Infof(format string, args ...any) {
	l.Debug("store", "said", fmt.Sprintf(format, args...))
}

func (l logger) Errorf(format string, args ...any) {
	l.Error("the store has trouble", "cause", fmt.Sprintf(format, args...))
}

// Fatalf must not return. Pebble calls it when it cannot write its log, as on a full disk.
func (l logger) Fatalf(format string, args ...any) {
	l.Error("the store cannot go on; mend its disk and start again, which loses nothing", "cause", fmt.Sprintf(format, args...))
	os.Exit(2)
}
