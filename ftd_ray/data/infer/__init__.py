"""From plain columns to a proposal of what they mean. All guessing lives here."""
