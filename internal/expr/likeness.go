package expr

func similarity(c call) {
	for _, r := range c.rows {
		score, ok := c.scorer.Score(c.args[0].text(r), c.args[1].text(r))
		if c.out.Ints[r] = int64(score); !ok {
			c.out.SetNull(int(r))
		}
	}
}
