package wide_test

import (
	"strings"
	"testing"
)

func TestFaults(t *testing.T) {
	const child = "children:\n\trider:\n\t\ton: policy_id\n\t\taggregates:\n\t\t\tx: "
	for text, want := range map[string]string{
		"colums: [id]":                                                              `4:5: `,
		"lookups: {agnet: agent_id}":                                                `4:15: there is no table "agnet"; did you mean "agent"?`,
		"lookups: {policy: id}":                                                     `already uses the name "policy"`,
		"lookups: {agent: {where: id > 1}}":                                         `lacks the key "on"`,
		"lookups: {agent: agnet_id}":                                                `4:22: policy has no column "agnet_id"; did you mean "agent_id"?`,
		"lookups: {agent: {on: [id, number]}}":                                      `on lists 2 of the columns that join agent, and the key of agent has 1`,
		"lookups: {agent: id = id}":                                                 `compares a column with itself`,
		"lookups: {agent: id < policy.id}":                                          `only by equalities`,
		"children: {rider: policy_id = id}":                                         `nothing here joins rider to another table; a bare name is a column of rider, so name the other table, as in policy.id`,
		"children: {rider: polcy_id = policy.id}":                                   `did you mean "policy_id"?`,
		"children: {rider: rider.polcy = policy.id}":                                `rider has no column "polcy"`,
		"children: {rider: added = policy.id}":                                      `can never equal`,
		"lookups: {agent: b.id, b: {table: agent, on: agent.id}}":                   `circle`,
		"lookups: {agent: {on: agent_id, where: policy.id > 1}}":                    `only the columns of agent`,
		"lookups: {agent: {on: agent_id, namespace: same}}":                         `not both`,
		"children: {rider: policy_id}\ncolumns: rider.amount":                       `such as max(amount)`,
		"children: {rider: policy_id}\ncolumns: {n: count(*)}":                      `name it under a child's aggregates:`,
		"lookups: {agent: id, b: {table: agent, on: id}}\ncolumns: name":            `both agent and b have "name"`,
		child + "amount":                                                            `8:14: a child has many rows`,
		child + "sum(added)":                                                        `8:18: sum needs an exact number, and this is date`,
		child + "sum(max(amount))":                                                  `8:18: max(…) works on several rows`,
		child + "last(amount)":                                                      `expected "order by"`,
		child + "sum(amout) + 1":                                                    `8:18: rider has no column "amout"`,
		"columns: premium + 1":                                                      `this column has no name`,
		"columns: [id, {ID: number}]":                                               `two columns called "ID"`,
		"columns: {id: number}":                                                     `needs the key of policy`,
		"columns: {x: number + 1}":                                                  `4:`,
		"columns: nobody.*":                                                         `nothing in this wide table is called "nobody"`,
		"quality: {q: premium}":                                                     `4:18: a condition must be true or false`,
		"cache: {ttl: 5}":                                                           `with its unit`,
		"cache: redis://u:secret@cache.example":                                     `holds a password`,
		"lookups: {r: {on: id, query: select 1, url: x.db}}":                        `have no types`,
		"lookups: {r: {on: id, query: select 1, fields: {a: text}}}":                `has no database`,
		"lookups: {r: {on: id, query: drop table x, url: x.db, fields: {a: text}}}": `not a select`,
		"lookups: {r: {on: id, query: select 1, url: x.db, fields: {a: blob}}}":     `there is no type "blob"`,
		"lookups: {r: {on: upper(a) = number, query: select 1, url: x.db, fields: {a: text}}}": `its own plain columns`,
	} {
		if _, _, err := bound(t, "from: policy\n"+text, policy, rider, agent); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngives %v\nwant one fault with %s", text, err, want)
		}
	}
}
