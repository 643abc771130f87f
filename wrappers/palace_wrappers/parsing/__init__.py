"""What readers share: JSON Lines, archives, SQLite, trees and tool calls."""
