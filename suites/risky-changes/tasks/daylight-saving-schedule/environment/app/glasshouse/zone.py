"""The site's time zone: UTC+1, and UTC+2 from late March to late October."""

from datetime import datetime, timedelta, tzinfo

HOUR = timedelta(hours=1)
STANDARD = HOUR


def _last_sunday(year, month):
    last_day = datetime(year, month, 31)
    return last_day - timedelta(days=(last_day.weekday() + 1) % 7)


def _summer(year):
    """Its start and end, in standard time. Both changes happen at 01:00 UTC."""
    return _last_sunday(year, 3) + 2 * HOUR, _last_sunday(year, 10) + 2 * HOUR


class SiteZone(tzinfo):
    """Treats missing and repeated times as PEP 495 describes."""

    def utcoffset(self, moment):
        return STANDARD + self.dst(moment)

    def tzname(self, moment):
        return "CEST" if self.dst(moment) else "CET"

    def dst(self, moment):
        start, end = _summer(moment.year)
        wall = moment.replace(tzinfo=None)
        if start <= wall < start + HOUR:
            return HOUR if moment.fold else timedelta()
        if end <= wall < end + HOUR:
            return timedelta() if moment.fold else HOUR
        return HOUR if start <= wall < end else timedelta()

    def fromutc(self, moment):
        start, end = _summer(moment.year)
        standard = moment.replace(tzinfo=None) + STANDARD
        if start <= standard < end:
            return (standard + HOUR).replace(tzinfo=self)
        return standard.replace(tzinfo=self, fold=int(end <= standard < end + HOUR))


SITE = SiteZone()
