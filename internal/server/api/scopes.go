package api

// Identity is the area that every token may read, to learn whose it is.
const Identity Area = "identity"

// TokenAreas returns those that a token's scopes can name.
func TokenAreas() (names []string) {
	for _, area := range []Area{Audit, Breaks, Files, Flows, Live, Metrics, Plans, Server, Settlements, Tables, Workspace} {
		names = append(names, string(area))
	}
	return names
}
