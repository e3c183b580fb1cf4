# A table before and after a migration, compared field by field.
name: table-diff
sides:
  before:
    from: before.csv
    fields: &policy
      policy_no: text
      product: text
      starts: date
      premium: decimal(2)
      updated_at: timestamp
    amount: premium
  after:
    from: after.csv
    fields: *policy
    amount: premium
match:
  - name: same policy
    where: before.policy_no = after.policy_no
    agree: all
    except: updated_at
