package compare

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/stream/change"
)

// A row's chunk comes from the hash of its identity, so it is the same whatever the sharding and the collations.
// Each side's entries wait on disk, so that a chunk can be opened without reading its table again.
const (
	files         = 64
	chunksPerFile = 1024
	// headBytes holds an entry's chunk, its checksum and the length of its identity.
	headBytes = 2 + 16 + 4
	// mostOpened is the size of the entries that are held in memory at once, with entryOverhead for each.
	mostOpened    = 32 << 20
	entryOverhead = 96
)

// checksum is the sum of some rows' checksums, in any order.
type checksum struct{ high, low, rows uint64 }

func (c *checksum) add(h xxh3.Uint128) { c.high, c.low, c.rows = c.high+h.Hi, c.low+h.Lo, c.rows+1 }

// side is the live table or the copy, as one scan found it.
type side struct {
	rows    int64
	sums    [files][chunksPerFile]checksum
	bytes   [files][chunksPerFile]int
	entries [files]*os.File
}

type sums struct {
	schema     *change.Schema
	dir        string
	live, copy side
}

func (c *comparison) sum(ctx context.Context) (_ *sums, err error) {
	s := &sums{schema: c.schema}
	if c.Scratch != "" {
		err = os.MkdirAll(c.Scratch, 0o700)
	}
	if err == nil {
		s.dir, err = os.MkdirTemp(c.Scratch, "compare-")
	}
	if err != nil {
		return nil, fmt.Errorf("making room for the checksums: %w", err)
	}
	scans, ctx := errgroup.WithContext(ctx)
	scans.Go(func() error {
		return s.fill(&s.live, "live", func(visit func(*change.Change) error) error { return c.Live.Scan(ctx, visit) })
	})
	scans.Go(func() error {
		return s.fill(&s.copy, "copy", func(visit func(*change.Change) error) error { return c.copy.Scan(ctx, c.schema, visit) })
	})
	if err := scans.Wait(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sums) close() {
	for _, file := range slices.Concat(s.live.entries[:], s.copy.entries[:]) {
		_ = file.Close()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *sums) fill(to *side, label string, scan func(func(*change.Change) error) error) (err error) {
	var writers [files]*bufio.Writer
	for i := range files {
		if to.entries[i], err = os.Create(filepath.Join(s.dir, fmt.Sprint(label, i))); err != nil {
			return err
		}
		writers[i] = bufio.NewWriterSize(to.entries[i], 16<<10)
	}
	var identity, summed, entry []byte
	err = scan(func(c *change.Change) error {
		identity = c.Identity(identity[:0])
		summed = appendName(summed[:0], s.schema, identity)
		place := xxh3.Hash(summed)
		file, chunk := place%files, place/files%chunksPerFile
		summed = appendDigest(summed, s.schema, c.After)
		sum := xxh3.Hash128(summed)
		to.rows++
		to.sums[file][chunk].add(sum)
		to.bytes[file][chunk] += 2*len(identity) + entryOverhead

		le := binary.LittleEndian
		entry = le.AppendUint64(le.AppendUint64(le.AppendUint16(entry[:0], uint16(chunk)), sum.Hi), sum.Lo)
		entry = append(le.AppendUint32(entry, uint32(len(identity))), identity...)
		_, err := writers[file].Write(entry)
		return err
	})
	for i := 0; i < files && err == nil; i++ {
		err = writers[i].Flush()
	}
	return err
}

// differing visits the identity of each row that the two scans did not find alike.
func (s *sums) differing(ctx context.Context, visit func(change.Row) error) error {
	for file := range files {
		for chunk := 0; chunk < chunksPerFile; {
			var opened [chunksPerFile]bool
			size := 0
			for ; chunk < chunksPerFile && size < mostOpened; chunk++ {
				if opened[chunk] = s.live.sums[file][chunk] != s.copy.sums[file][chunk]; opened[chunk] {
					size += s.live.bytes[file][chunk] + s.copy.bytes[file][chunk]
				}
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if size > 0 {
				if err := s.open(file, &opened, visit); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *sums) open(file int, chunks *[chunksPerFile]bool, visit func(change.Row) error) error {
	type row struct {
		identity change.Row
		sums     [2]checksum
	}
	rows := map[string]*row{}
	var name change.Row
	// The live table is first, since its spelling of an identity is the one to look up.
	for i, from := range []*side{&s.live, &s.copy} {
		err := eachEntry(from.entries[file], func(chunk uint16, sum xxh3.Uint128, identity change.Row) {
			if !chunks[chunk] {
				return
			}
			name = appendName(name[:0], s.schema, identity)
			r := rows[string(name)]
			if r == nil {
				r = &row{identity: slices.Clone(identity)}
				rows[string(name)] = r
			}
			r.sums[i].add(sum)
		})
		if err != nil {
			return fmt.Errorf("reading the checksums back: %w", err)
		}
	}
	for _, r := range rows {
		if r.sums[0] != r.sums[1] {
			if err := visit(r.identity); err != nil {
				return err
			}
		}
	}
	return nil
}

func eachEntry(file *os.File, visit func(chunk uint16, sum xxh3.Uint128, identity change.Row)) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	reader, le := bufio.NewReaderSize(file, 64<<10), binary.LittleEndian
	var head [headBytes]byte
	var identity []byte
	for {
		if _, err := io.ReadFull(reader, head[:]); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		length := int(le.Uint32(head[18:]))
		identity = slices.Grow(identity[:0], length)[:length]
		if _, err := io.ReadFull(reader, identity); err != nil {
			return err
		}
		visit(le.Uint16(head[:]), xxh3.Uint128{Hi: le.Uint64(head[2:]), Lo: le.Uint64(head[10:])}, identity)
	}
}
