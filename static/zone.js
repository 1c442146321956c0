// Tells the server this browser's time zone, so that pages show their times in that zone.
{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `selfmodel_zone=${zone}`;
  const isTold = () => document.cookie.split("; ").includes(cookie);
  const wasTold = isTold();
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;

  // Only a page that is safe to reload says which zone it was rendered in.
  const { drawnIn } = document.currentScript.dataset;
  if (!wasTold && isTold() && drawnIn && drawnIn !== zone) location.reload();
}
