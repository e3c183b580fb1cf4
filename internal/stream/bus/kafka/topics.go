package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
)

// topic is a stream's topic. Its id tells it from an earlier one of the same name, and is "" if there is none.
type topic struct {
	name, id   string
	partitions int32
}

func (k *cluster) topicOf(stream string) string { return k.capture.Name + "." + stream }

// describe asks a broker afresh.
func (k *cluster) describe(ctx context.Context, streams ...string) (map[string]topic, error) {
	request, found := kmsg.NewPtrMetadataRequest(), map[string]topic{}
	if len(streams) == 0 {
		return found, nil
	}
	for _, stream := range streams {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: new(k.topicOf(stream))})
	}
	response, err := request.RequestWith(ctx, k.client)
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case errors.Is(err, kerr.UnknownTopicOrPartition):
		case err != nil:
			return nil, err
		case t.Topic == nil || t.TopicID == [16]byte{}:
			return nil, &fault.Error{Place: k.capture.Kafka.Place, Problem: "this Kafka gives its topics no ids", Mend: "use Kafka 3.1 or later"}
		default:
			found[(*t.Topic)[len(k.topicOf("")):]] = topic{*t.Topic, hex.EncodeToString(t.TopicID[:]), int32(len(t.Partitions))}
		}
	}
	return found, nil
}

func (k *cluster) Prepare(ctx context.Context, stream string, partitions int) error {
	retention, segment := int64(-1), 24*time.Hour
	if k.capture.Retention > 0 {
		// Kafka removes whole segments, so a record outlasts its retention by up to the length of one.
		retention, segment = k.capture.Retention.Milliseconds(), max(k.capture.Retention/4, 10*time.Minute)
	}
	settings := map[string]string{
		"cleanup.policy": "delete", "message.timestamp.type": "CreateTime", "max.message.bytes": strconv.Itoa(maxBatch),
		"retention.ms": fmt.Sprint(retention), "retention.bytes": "-1", "segment.ms": fmt.Sprint(segment.Milliseconds()),
	}
	return k.call(ctx, "prepare the topic "+k.topicOf(stream), func(ctx context.Context) error {
		t, err := k.makeTopic(ctx, stream, int32(max(partitions, 1)), settings)
		if err != nil {
			return err
		}
		return k.announce(ctx, t)
	})
}

// makeTopic makes a topic or adds partitions to it, as need be.
func (k *cluster) makeTopic(ctx context.Context, stream string, partitions int32, settings map[string]string) (t topic, err error) {
	err = persist(ctx, func() error {
		found, err := k.describe(ctx, stream)
		switch t = found[stream]; {
		case err != nil:
			return err
		case t.id == "":
			err = k.create(ctx, k.topicOf(stream), partitions, settings)
		case t.partitions < partitions:
			var responses kadm.CreatePartitionsResponses
			if responses, err = k.admin.UpdatePartitions(ctx, int(partitions), t.name); err == nil && !errors.Is(responses.Error(), kerr.InvalidPartitions) {
				err = responses.Error()
			}
		default:
			return k.conform(ctx, t.name, settings)
		}
		return cmp.Or(err, errLagging)
	})
	return t, err
}

func (k *cluster) create(ctx context.Context, name string, partitions int32, settings map[string]string) error {
	configs := map[string]*string{}
	for key, value := range settings {
		configs[key] = &value
	}
	response, err := k.admin.CreateTopic(ctx, partitions, int16(cmp.Or(k.capture.Kafka.Replication, -1)), configs, name)
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return fmt.Errorf("%w %s", err, response.ErrMessage)
}

// conform gives a topic its retention, and refuses settings under which records would be lost or mistimed.
func (k *cluster) conform(ctx context.Context, name string, settings map[string]string) error {
	described, err := k.admin.DescribeTopicConfigs(ctx, name)
	if err != nil {
		return err
	}
	configs, err := described.On(name, nil)
	if err := cmp.Or(err, configs.Err); err != nil {
		return err
	}
	var changes []kadm.AlterConfig
	for _, config := range configs.Configs {
		want, has := settings[config.Key], config.MaybeValue()
		if want == "" || want == has {
			continue
		}
		switch config.Key {
		case "cleanup.policy", "message.timestamp.type":
			return &fault.Error{
				Place: k.capture.Kafka.Place, Problem: fmt.Sprintf("the topic %s has %s=%s", name, config.Key, has),
				Mend: fmt.Sprintf("set it to %s, or rename the capture if the topic is somebody else's", want),
			}
		case "retention.ms":
			changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: config.Key, Value: &want})
		}
	}
	if changes == nil {
		return nil
	}
	responses, err := k.admin.AlterTopicConfigs(ctx, changes, name)
	if err != nil {
		return err
	}
	response, err := responses.On(name, nil)
	return cmp.Or(err, response.Err)
}

func replaced(name string) error {
	return bus.Expired("", "the topic "+name+" has been deleted, or made anew, or is on another cluster")
}
