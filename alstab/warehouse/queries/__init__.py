"""Each query chooses rows from the SQL in the file; none computes a statistic."""
