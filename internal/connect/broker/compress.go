package broker

import (
	"bytes"
	"sync"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "zstd": kgo.ZstdCompression(),
}

// Compression returns the options for a codec, which is lz4 unless it is named. Clients that share them share its buffers.
func Compression(name string) []kgo.Opt {
	var compressor kgo.Compressor = smallBlocks{}
	if codec, ok := codecs[name]; ok {
		compressor, _ = kgo.DefaultCompressor(codec) // it knows them all
	}
	return []kgo.Opt{kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.WithCompressor(compressor)}
}

// smallBlocks writes lz4 as Kafka's own client does: in blocks of 64 KiB, which stay in the
// processor's cache, and without a second checksum. This client's blocks are of 4 MiB.
type smallBlocks struct{}

var framers = sync.Pool{New: func() any {
	w := lz4.NewWriter(nil)
	_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) // both are valid for a new writer
	return w
}}

func (smallBlocks) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w := framers.Get().(*lz4.Writer)
	defer framers.Put(w)
	w.Reset(dst)
	if _, err := w.Write(src); err != nil || w.Close() != nil {
		return nil, kgo.CodecError
	}
	return dst.Bytes(), kgo.CodecLz4
}
