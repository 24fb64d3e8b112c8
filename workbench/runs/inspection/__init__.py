"""Looking into a run. All of it works on a copy, so no result of the run can change."""
