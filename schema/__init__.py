"""The tables, and the SQL that is stored in a warehouse beside them."""

# The study_id of the series that hold models' trees. No row of stored_studies has it, so the views
# of studies leave those series out.
MODEL_STUDY = -1
