"""Mail: .eml files, mailboxes and Outlook messages."""
