"""Moving memory in and out: import, export and backup."""
