package duck

import "context"

// stake keeps a confined owner from ending before Close. To any other it is a ping.
func (db *DB) stake(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingPatience)
	defer cancel()
	conn, err := connector{db}.Connect(ctx)
	if err != nil {
		return err
	}
	claim := Stake
	if db.child != nil {
		claim = Inherit
	}
	if _, err := conn.(*session).call(ctx, &Request{Claim: claim}); err != nil {
		_ = conn.Close()
		return err
	}
	db.claim = conn.(*session)
	return nil
}

// giveUp returns once the file is closed, if nobody else has it open.
func (db *DB) giveUp() {
	if db.claim == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_, _ = db.claim.call(ctx, &Request{Claim: GiveUp}) // the last one is hung up on
	_ = db.claim.Close()
}
