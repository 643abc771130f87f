"""What every room shares: records, results, scopes, errors, limits, dates, text, settings and files."""
