"""From a sheet to each column's role and each row's mix. All guessing lives here."""
