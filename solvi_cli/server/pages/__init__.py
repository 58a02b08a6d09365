"""The reviewers' inbox, and the routes by which programs read and answer what waits."""
