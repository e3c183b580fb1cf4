# The capture of the insurer's core system. Its tables are in schema.sql.
name: insurer-core
heartbeat: 200ms
sources:
  core: {connection: core}
tables:
  policy: insurer.policy
  rider: insurer.rider
  payment: insurer.payment
  claim: insurer.claim
  agent: insurer.agent
  branch: insurer.branch
  code: insurer.code
