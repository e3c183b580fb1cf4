package rounds_test

import (
	"cmp"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tieout/tieout/internal/connect/broker/brokertest"
	"github.com/tieout/tieout/internal/stream/bus/bustest"
	"github.com/tieout/tieout/internal/watch/rounds"
	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
)

func onKafka(t *testing.T) (*roundstest.World, *kadm.Client) {
	t.Parallel()
	cluster, err := brokertest.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return roundstest.New(t, 1, cluster.ListenAddrs()[0]), bustest.NewKafka(t, cluster.ListenAddrs()[0]).Admin
}

func expire(w *roundstest.World, admin *kadm.Client, topic string) {
	ends, err := admin.ListEndOffsets(w.Ctx, topic)
	w.Must(cmp.Or(err, ends.Error()))
	deleted, err := admin.DeleteRecords(w.Ctx, ends.Offsets())
	w.Must(cmp.Or(err, deleted.Error()))
}

func TestCrashesInAGroup(t *testing.T) {
	w, _ := onKafka(t)
	w.Crashes(3, 2)
}

func TestHandover(t *testing.T) {
	w, admin := onKafka(t)
	w.Memory = 256 << 10 // so that the logs outgrow their slack
	w.Handover()
	starts, err := admin.ListStartOffsets(w.Ctx, w.Watch.Name+"._watch._state")
	w.Must(err)
	starts.Each(func(o kadm.ListedOffset) {
		if o.Offset == 0 {
			t.Errorf("the log of partition %d was never trimmed", o.Partition)
		}
	})
}

func TestAnotherFileIsRefused(t *testing.T) {
	w, _ := onKafka(t)
	one, other := w.Mirror("first", "a"), w.Mirror("first", "a")
	other.Digest = "other"
	ended := make(chan *roundstest.Process, 2)
	for _, p := range []*roundstest.Process{w.Start(one), w.Start(other)} {
		go func() { _ = p.Wait(); ended <- p }()
	}
	expectFault(t, <-ended, "has another file")
}

func TestWhatHasExpired(t *testing.T) {
	w, admin := onKafka(t)
	o, topic := publishing(w.Mirror("first", "a")), w.Watch.Capture.Name+".a"
	w.Write("a", 5, 5)
	expire(w, admin, topic)
	p := w.StartWith(o)
	giveSnapshot(w, "a")
	w.CheckOutput("first", "a")
	p.Stop()

	w.Write("a", 5, 5)
	expire(w, admin, topic)
	expectFault(t, w.StartWith(o), "which Kafka no longer has", "--reset all")
	o.Reset = []string{rounds.ResetAll}
	p = w.StartWith(o)
	giveSnapshot(w, "a")
	w.CheckOutput("first", "a")
	p.Stop()

	expire(w, admin, w.Watch.Name+"._watch._state")
	w.Must(os.RemoveAll(w.Watch.State))
	expectFault(t, w.Start(o.Jobs...), "state is missing", "._watch._state")
}
