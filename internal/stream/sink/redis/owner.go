package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	client "github.com/redis/go-redis/v9"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/sink"
)

const stateFormat = 1

// state is what the sink's own hash holds beside its epoch.
type state struct {
	Format int `json:"format"`
	sink.Progress
}

func (h *hashes) parse(stored string) (s state, err error) {
	if json.Unmarshal([]byte(cmp.Or(stored, "{}")), &s) != nil || s.Format > stateFormat {
		return s, sink.Stopped(fmt.Sprintf("the key %s is damaged, or a later release wrote it", h.stateKey), "run that release, or give the sink a new name to start afresh")
	}
	s.Format = stateFormat
	return s, nil
}

func (h *hashes) Claim(ctx context.Context) (bus.Position, error) {
	tx := h.server.TxPipeline()
	epoch, own := tx.HIncrBy(ctx, h.stateKey, "epoch", 1), tx.HGetAll(ctx, h.stateKey)
	_, err := tx.Exec(ctx)
	if err != nil {
		return "", h.explain("claiming the sink", err)
	}
	h.epoch, h.stored = strconv.FormatInt(epoch.Val(), 10), own.Val()["state"]
	h.state, err = h.parse(h.stored)
	return h.state.Position, err
}

func (h *hashes) Safe(ctx context.Context, table string) (int64, error) {
	own, err := h.server.HGetAll(ctx, h.stateKey).Result()
	if err != nil {
		return 0, h.explain("reading the sink's safe points", err)
	}
	s, err := h.parse(own["state"])
	return s.Safe[table], err
}

// commit runs some commands as one, if the sink's own hash is as this owner left it.
func (h *hashes) commit(ctx context.Context, commands [][]any) error {
	err := h.server.Watch(ctx, func(watched *client.Tx) error {
		switch own, err := watched.HGetAll(ctx, h.stateKey).Result(); {
		case err != nil:
			return err
		case own["epoch"] != h.epoch || h.epoch == "":
			return bus.ErrFenced
		case own["state"] != h.stored:
			return errors.New("the server has gone back to an earlier state, from which the sink must go on")
		}
		tx := watched.TxPipeline()
		for _, command := range commands {
			tx.Do(ctx, command...)
		}
		results, err := tx.Exec(ctx)
		// The command that was refused says why, and the others only that the transaction was dropped.
		for _, result := range results {
			if refusal := result.Err(); refusal != nil && !client.IsExecAbortError(refusal) {
				return refusal
			}
		}
		return err
	}, h.stateKey)
	if errors.Is(err, client.TxFailedErr) {
		return bus.ErrFenced
	}
	return err
}
