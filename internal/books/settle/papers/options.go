package papers

import (
	"cmp"
	"context"
	"os"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/exchange"
)

// Options say what the work on a settlement may use, and which papers to write. Zero values are defaults.
type Options struct {
	Memory  int64
	Scratch string
	// NoRows leaves out the rows behind each statement.
	NoRows bool
	// Pain is Pain09 or Pain03.
	Pain string
}

// Check refuses options that mean nothing.
func (o Options) Check() error {
	if o.Pain != "" && o.Pain != Pain09 && o.Pain != Pain03 {
		return &fault.Error{Problem: "there is no pain." + fault.Shorten(o.Pain, 40) + " in Tieout", Mend: "ask for " + Pain09 + " or " + Pain03}
	}
	return nil
}

// Sorting lends work a sorter that keeps within the memory, and reports its failures.
func (o Options) Sorting(ctx context.Context, work func(*exchange.Sorter) error) (err error) {
	memory := cmp.Or(o.Memory, engine.DefaultMemory(1))
	scratch := disk.Disk{Place: cmp.Or(o.Scratch, os.TempDir()), Setting: "--scratch"}
	store := exchange.NewStore(exchange.Config{Memory: memory / 8, PageSize: 16 << 10, Workers: 1, Disk: scratch, Dir: scratch.Place})
	defer store.Close()
	defer context.AfterFunc(ctx, func() { store.Fail(ctx.Err()) })()
	store.Guard(func() { err = work(store.NewSorter(int(min(memory/8, 128<<20)))) })
	return cmp.Or(store.Err(), err)
}
