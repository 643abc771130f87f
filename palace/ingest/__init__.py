"""The one way in: admit, stage, chunk and file. Nothing here knows an agent."""
