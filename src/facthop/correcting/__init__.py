"""Makes edits from the user's own words, reviews disagreements, and forgets documents."""
