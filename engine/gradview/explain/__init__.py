"""The mathematics behind the pages' pictures and sentences."""
