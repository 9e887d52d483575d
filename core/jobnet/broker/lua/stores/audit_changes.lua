-- audit_changes: add entries to the audit trail, however full the broker is.
-- Uses:    basics audit
-- ARGV:    the Entries.
-- Repeat:  harmless, as readers take one entry for each id.
go_on_when_full(KEY.audit_changes)
for _, entry in ipairs(ARGV) do
  add_entry(KEY.audit_changes, entry)
end
