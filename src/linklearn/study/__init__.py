"""Study files, jobs, intervals, verdicts and the result folder."""
